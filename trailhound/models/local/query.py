"""An objective's embeddings, for two measures of a text's relevance.

Lexical similarity compares token embeddings, and is cheap. Semantic similarity compares the encoder's
output, and is expensive.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from trailhound.models.local.answer_types import asks_for_number
from trailhound.models.local.embedder import TextEmbedder, normalize_vectors
from trailhound.models.local.transformer import FloatArray

# A text that is as similar to these as to the goal is generic, not relevant.
_GENERIC_QUESTIONS = (
    "How do I do this?",
    "What is the default value?",
    "Which one should I use?",
    "Where can I find more information?",
    "Who is it and when did it happen?",
)
# Similarity to arbitrary text varies between goals, so scores are relative to the similarity to these.
_UNRELATED_LABELS = ("Imprint", "Gallery", "Weather", "Newsletter", "Awards", "Credits", "Garden")
_UNRELATED_PASSAGES = (
    "Welcome to our website.",
    "The meeting was moved to the second floor.",
    "It rained for most of the afternoon.",
    "Thank you to everyone who took part.",
    "The old bridge crosses the river near the mill.",
)
_GENERIC_WEIGHT = 0.3
_TOPIC_WEIGHT = 0.4
_MAX_TEXTS_PER_BATCH = 1024
_SIGMOID_SCALE = 0.3


class QueryEmbedding:
    """The vectors and baselines that links and passages are compared with, for one objective."""

    def __init__(
        self, embedder: TextEmbedder, goal: str, relevant: str | None, done_when: str | None
    ) -> None:
        self.embedder = embedder
        full_text = " ".join(filter(None, (goal, relevant, done_when)))
        goal_vector, full_text_vector, topic_vector = embedder.embed_texts(
            [goal, full_text, relevant or goal]
        )
        question_vector = normalize_vectors(goal_vector + full_text_vector)
        blended_vector = normalize_vectors(
            (1 - _TOPIC_WEIGHT) * question_vector + _TOPIC_WEIGHT * topic_vector
        )
        generic_vector = embedder.embed_texts(_GENERIC_QUESTIONS).mean(axis=0)
        self.target_vector = blended_vector - _GENERIC_WEIGHT * generic_vector
        """The embedding that a passage with the answer, or the label of a link to one, should resemble."""
        self.label_baseline = self._compute_baseline(_UNRELATED_LABELS)
        self.passage_baseline = self._compute_baseline(_UNRELATED_PASSAGES)
        token_ids = np.unique(embedder.tokenize_texts([full_text.lower()])[0])
        self._token_vectors = embedder.embed_tokens(token_ids)
        rarity = _compute_rarity(token_ids)
        self.token_weights: FloatArray = rarity / rarity.sum()
        """The weight of each distinct token of the query. The weights sum to 1."""
        self.asks_for_number = asks_for_number(goal)

    def weigh_words(self, words: Sequence[str]) -> list[float]:
        """Return the rarity of each lowercase word in general text, which is that of its rarest token."""
        return [float(_compute_rarity(np.array(ids)).max()) for ids in self.embedder.tokenize_texts(words)]

    def match_tokens(self, texts: Sequence[str]) -> FloatArray:
        """Return a matrix with a row for each text and a column for each token of the query.

        Each value, from 0 to 1, is the similarity of that token to the most similar token of the text.
        """
        offsets = range(0, len(texts), _MAX_TEXTS_PER_BATCH)
        batches = (texts[offset : offset + _MAX_TEXTS_PER_BATCH] for offset in offsets)
        return np.concatenate([self._match_batch(batch) for batch in batches])

    def _match_batch(self, texts: Sequence[str]) -> FloatArray:
        sequences = self.embedder.tokenize_texts([text.lower() for text in texts])
        all_ids = np.fromiter(chain.from_iterable(sequences), np.int64)
        unique_ids, inverse_indexes = np.unique(all_ids, return_inverse=True)
        dot_products = compute_dot_products(self.embedder.embed_tokens(unique_ids), self._token_vectors)
        similarities = np.maximum(dot_products, 0) ** 1.5
        text_offsets = np.cumsum([0, *map(len, sequences[:-1])])
        token_matches: FloatArray = np.maximum.reduceat(similarities[inverse_indexes], text_offsets)
        return token_matches

    def _compute_baseline(self, unrelated_texts: Sequence[str]) -> float:
        """Return the median similarity of `unrelated_texts` to `target_vector`."""
        return float(np.median(np.vecdot(self.embedder.embed_texts(unrelated_texts), self.target_vector)))


def _compute_rarity(token_ids: NDArray[np.int64]) -> FloatArray:
    """The vocabulary is sorted by frequency, so a token's id indicates its rarity in any language."""
    rarity: FloatArray = np.maximum(np.log(token_ids + 1, dtype=np.float32) - 4, 0.1)
    return rarity


def compute_dot_products(rows: FloatArray, columns: FloatArray) -> FloatArray:
    """Return `rows @ columns.T`, without `@`: it wakes the BLAS thread pool, which then busy-waits."""
    dot_products: FloatArray = np.vecdot(rows[:, None], columns)
    return dot_products


def convert_to_scores(relevance: FloatArray, midpoint: float) -> list[float]:
    """Map `relevance` to scores from 1 to 99, with 50 at `midpoint`.

    The sigmoid saturates slowly, so the highest values keep their order.
    """
    scaled = (relevance - midpoint) / _SIGMOID_SCALE
    return [float(score) for score in 50 + 49 * scaled / np.sqrt(1 + scaled**2)]
