"""Scores every indexed passage cheaply, so that the encoder reads only the most promising ones.

The score is BM25 over the model's tokens, plus the similarity of the page's title. A token also matches
tokens with a similar embedding, which covers inflections, synonyms and translations.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from trailhound.models.local.embedder import TextEmbedder
from trailhound.models.local.query import compute_dot_products
from trailhound.models.local.transformer import FloatArray
from trailhound.questions.indexed_page import FLOAT_DTYPE, TOKEN_DTYPE, PageTerms

_MIN_TOKEN_SIMILARITY = 0.2
_LENGTH_NORMALIZATION = 0.2
_TITLE_WEIGHT = 0.05
"""The score of one standard deviation of title similarity. The best lexical score is 1."""
_MAX_QUESTION_TOKENS = 64


def order_passages(
    embedder: TextEmbedder, question: str, pages: Sequence[PageTerms]
) -> list[tuple[int, int]]:
    """Return the index in `pages` and the index in its page of every passage, most promising first."""
    passage_counts = [len(page.weights) // FLOAT_DTYPE.itemsize for page in pages]
    if not any(passage_counts):
        return []
    page_indexes = np.repeat(np.arange(len(pages)), passage_counts)
    first_indexes = np.cumsum([0, *passage_counts])
    scores = _compute_lexical_scores(embedder, question, pages)
    scores += _TITLE_WEIGHT * _compute_title_scores(embedder, question, pages)[page_indexes]
    order = np.argsort(-scores, kind="stable")
    ordered_pages = page_indexes[order]
    return list(zip(ordered_pages.tolist(), (order - first_indexes[ordered_pages]).tolist(), strict=True))


def _compute_lexical_scores(embedder: TextEmbedder, question: str, pages: Sequence[PageTerms]) -> FloatArray:
    """Return a score from 0 to 1 for each passage of `pages`."""
    token_ids = np.frombuffer(b"".join(page.token_ids for page in pages), TOKEN_DTYPE)
    token_counts = np.frombuffer(b"".join(page.token_counts for page in pages), TOKEN_DTYPE)
    scores = np.zeros(len(token_counts), np.float32)
    for matches in _iter_token_matches(embedder, question, token_ids, token_counts):
        document_frequency = np.square(matches).sum()
        scores += matches * np.log1p((len(matches) - document_frequency + 0.5) / (document_frequency + 0.5))
    scores *= np.frombuffer(b"".join(page.weights for page in pages), FLOAT_DTYPE)
    scores /= 1 + _LENGTH_NORMALIZATION * (token_counts / token_counts.mean() - 1)
    scores /= scores.max() or 1
    return scores


def _iter_token_matches(
    embedder: TextEmbedder, question: str, token_ids: NDArray[np.uint32], token_counts: NDArray[np.uint32]
) -> Iterator[FloatArray]:
    """Yield, for each token of `question`, its best similarity to a token of each passage, from 0 to 1."""
    # The vocabulary is sorted by frequency, so the highest ids are the rarest tokens.
    question_ids = np.unique(embedder.tokenize_texts([question.lower()])[0])[-_MAX_QUESTION_TOKENS:]
    vocabulary = np.flatnonzero(np.bincount(token_ids))
    dot_products = compute_dot_products(
        embedder.embed_tokens(question_ids), embedder.embed_tokens(vocabulary)
    )
    similarities = np.zeros((len(question_ids), vocabulary[-1] + 1), np.float32)
    similarities[:, vocabulary] = np.where(dot_products > _MIN_TOKEN_SIMILARITY, dot_products, 0)
    is_similar = similarities.any(axis=0)[token_ids]
    similar_ids = token_ids[is_similar].astype(np.intp)
    passage_indexes = np.repeat(np.arange(len(token_counts), dtype=np.int32), token_counts)[is_similar]
    for row in similarities:
        positions = np.flatnonzero((row > 0)[similar_ids])
        matches = np.zeros(len(token_counts), np.float32)
        np.maximum.at(matches, passage_indexes[positions], row[similar_ids[positions]])
        yield matches


def _compute_title_scores(embedder: TextEmbedder, question: str, pages: Sequence[PageTerms]) -> FloatArray:
    """Return the similarity of each page's title to `question`, in standard deviations from the mean."""
    vectors = np.frombuffer(b"".join(page.title_vector for page in pages), FLOAT_DTYPE).astype(np.float32)
    similarities = np.vecdot(vectors.reshape(len(pages), -1), embedder.embed_texts([question])[0])
    scores: FloatArray = (similarities - similarities.mean()) / (similarities.std() or 1)
    return scores
