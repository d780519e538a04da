"""Ranks a page's passages with the local model, embedding more of them only while the page scores well."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from trailhound.models.local.answer_types import contains_number
from trailhound.models.local.excerpts import select_excerpt
from trailhound.models.local.passages import Passage, split_passages
from trailhound.models.local.query import QueryEmbedding, convert_to_scores
from trailhound.models.local.transformer import FloatArray
from trailhound.records.types import ExtractedRecord

if TYPE_CHECKING:
    from trailhound.web.html.page import Page

_MAX_RESULTS = 5
_MAX_RESULT_LENGTH = 1200
_get_section_key = attrgetter("heading", "in_main", "is_menu")
_SCORING_ROUNDS = ((2, 7), (3, 3), (5, -1), (10, 0))
"""For each round: how many passages to score, and how far below the floor the best may be to continue."""
_MIN_SCORE_FLOOR = 60
"""Even before the objective has a floor, only a clearly relevant page gets all rounds."""
_NEIGHBOR_SCORE_TOLERANCE = 4
_MENU_SCORE_FACTOR = 0.5
"""A menu names topics without saying anything about them, so it never scores as relevant."""
_DUPLICATE_JACCARD_THRESHOLD = 0.8
_IDF_PRIOR_PASSAGE_COUNT = 8
"""Unrelated passages assumed on every page. Without them, every token of a short page would be frequent."""

# These are in units of cosine similarity.
_LEXICAL_WEIGHT = 0.3
_MISSING_NUMBER_PENALTY = 0.05
_LINK_DENSITY_PENALTY = 0.1
_BOILERPLATE_PENALTY = 0.04
_RELEVANCE_MARGIN = 0.16
"""A passage that exceeds the query's baseline by this much scores 50."""


def score_texts(query: QueryEmbedding, texts: Sequence[str]) -> list[float]:
    """Return a score from 1 to 99 for each of one or more `texts`."""
    lexical_similarity = np.vecdot(query.match_tokens(texts), query.token_weights)
    return _compute_scores(query, texts, lexical_similarity, penalties=0)


def rank_passages(query: QueryEmbedding, page: Page, score_floor: float) -> list[ExtractedRecord]:
    """Return up to _MAX_RESULTS distinct passages of `page`, best first, expanded with their neighbors."""
    passages = split_passages(page.all_blocks, page.title)
    if not passages:
        return []
    penalties = _compute_penalties(passages, page) + _compute_answer_type_penalties(query, passages)
    scores = _score_best_candidates(query, passages, penalties, score_floor)
    results: list[ExtractedRecord] = []
    for index, text in _iter_expanded_passages(passages, scores):
        if len(results) < _MAX_RESULTS and not any(
            _is_near_duplicate(text, result.data) for result in results
        ):
            results.append(ExtractedRecord(text, passages[index].build_quote(page.text), scores[index]))
    return results


def _compute_scores(
    query: QueryEmbedding, texts: Sequence[str], lexical_similarity: FloatArray, penalties: FloatArray | float
) -> list[float]:
    semantic_similarity = np.vecdot(query.embedder.embed_texts(texts), query.target_vector)
    relevance = semantic_similarity + _LEXICAL_WEIGHT * lexical_similarity - penalties
    return convert_to_scores(relevance, midpoint=query.passage_baseline + _RELEVANCE_MARGIN)


def _compute_penalties(passages: list[Passage], page: Page) -> FloatArray:
    """Return each passage's penalty for being boilerplate, and for the fraction of it that is only links.

    A table of contents matches the query without answering it.
    """
    link_texts = {block.text for block in page.all_blocks if block.is_link}
    link_lengths = [
        sum(len(line) for line in passage.body.split("\n") if line in link_texts) for passage in passages
    ]
    link_densities = np.divide(link_lengths, [len(passage.body) for passage in passages], dtype=np.float32)
    boilerplate_penalties = [0 if passage.in_main else _BOILERPLATE_PENALTY for passage in passages]
    return np.add(_LINK_DENSITY_PENALTY * link_densities, boilerplate_penalties, dtype=np.float32)


def _compute_answer_type_penalties(query: QueryEmbedding, passages: list[Passage]) -> FloatArray:
    """Return a penalty for each passage that lacks the number that the query asks for."""
    lacks_number = [query.asks_for_number and not contains_number(passage.body) for passage in passages]
    return np.where(lacks_number, _MISSING_NUMBER_PENALTY, 0).astype(np.float32)


def _score_best_candidates(
    query: QueryEmbedding, passages: list[Passage], penalties: FloatArray, score_floor: float
) -> dict[int, float]:
    """Score passages in _SCORING_ROUNDS, best lexical match first, and return the scores by index."""
    token_matches = query.match_tokens([passage.text for passage in passages])
    lexical_similarity = _compute_idf_similarity(query, token_matches)
    remaining_indexes = np.argsort(penalties - lexical_similarity, kind="stable")
    scores: dict[int, float] = {}
    for batch_size, tolerance in _SCORING_ROUNDS:
        indexes, remaining_indexes = np.split(remaining_indexes, [batch_size])
        excerpts = [select_excerpt(query, passages[index]).text for index in indexes]
        batch_scores = _compute_scores(query, excerpts, lexical_similarity[indexes], penalties[indexes])
        for index, score in zip(indexes.tolist(), batch_scores, strict=True):
            scores[index] = score * _MENU_SCORE_FACTOR if passages[index].is_menu else score
        if (
            not len(remaining_indexes)
            or max(scores.values()) < max(score_floor, _MIN_SCORE_FLOOR) - tolerance
        ):
            break
    return scores


def _compute_idf_similarity(query: QueryEmbedding, token_matches: FloatArray) -> FloatArray:
    """Return each passage's lexical similarity, weighted by inverse document frequency within the page."""
    document_frequencies = (token_matches**1.5).sum(axis=0)
    weights = query.token_weights * np.log(
        (len(token_matches) + _IDF_PRIOR_PASSAGE_COUNT) / (document_frequencies + 0.5)
    )
    similarity: FloatArray = np.vecdot(token_matches, weights) / weights.sum()
    return similarity


def _iter_expanded_passages(passages: list[Passage], scores: dict[int, float]) -> Iterator[tuple[int, str]]:
    """Yield the index of each scored passage, best first, and its text together with its neighbors'.

    The answer is often adjacent to the text that matches the query. No passage is included twice.
    """
    used_indexes: set[int] = set()
    for center_index in sorted(scores, key=lambda index: -scores[index]):
        if center_index not in used_indexes:
            span = _expand_span(center_index, passages, scores, used_indexes)
            used_indexes.update(span)
            body = "\n".join(passages[index].body for index in span)
            yield center_index, Passage(passages[center_index].heading, body).text


def _expand_span(
    center_index: int, passages: list[Passage], scores: dict[int, float], used_indexes: set[int]
) -> range:
    """Return the range of related passages around `center_index`, within its section and _MAX_RESULT_LENGTH.

    A neighbor is related if it is prose, has the same subject, or scores almost as well.
    """
    center = passages[center_index]
    first_index = last_index = center_index
    remaining_length = _MAX_RESULT_LENGTH - len(center.text)

    def can_include(index: int) -> bool:
        if index in used_indexes or not 0 <= index < len(passages):
            return False
        neighbor = passages[index]
        is_related = (
            neighbor.subject in ("", center.subject)
            or scores.get(index, 0) > scores[center_index] - _NEIGHBOR_SCORE_TOLERANCE
        )
        is_same_section = _get_section_key(neighbor) == _get_section_key(center)
        return is_related and is_same_section and len(neighbor.body) < remaining_length

    while neighbor_indexes := list(filter(can_include, (last_index + 1, first_index - 1))):
        best_index = max(
            neighbor_indexes, key=lambda index: (scores.get(index, 0), -abs(index - center_index))
        )
        first_index, last_index = min(first_index, best_index), max(last_index, best_index)
        remaining_length -= len(passages[best_index].body) + 1
    return range(first_index, last_index + 1)


def _is_near_duplicate(first_text: str, second_text: str) -> bool:
    first_words, second_words = set(first_text.split()), set(second_text.split())
    return len(first_words & second_words) > _DUPLICATE_JACCARD_THRESHOLD * len(first_words | second_words)
