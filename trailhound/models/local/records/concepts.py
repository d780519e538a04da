"""Classifies texts by their similarity to the examples in `vocabulary`."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from trailhound.models.local.embedder import TextEmbedder, normalize_vectors
from trailhound.models.local.query import compute_dot_products
from trailhound.models.local.records.array_cache import load_cached_array
from trailhound.models.local.records.topic_examples import TOPIC_EXAMPLES
from trailhound.models.local.records.value_examples import VALUE_EXAMPLES
from trailhound.models.local.records.vocabulary import FIELD_KINDS, RECORD_DESCRIPTIONS
from trailhound.models.local.transformer import FloatArray

_MAX_TEXT_LENGTH = 120
_SOFTMAX_SCALE = 9
_MAX_CACHED_HEADINGS = 4096
_CLEAR_MARGIN = 0.15
_RIDGE_PENALTY = 1.0
_SEPARATOR = re.compile(r"\||\n\s*")


class ConceptSpace:
    """Embeddings without their common component, so that unrelated texts have a similarity near 0."""

    def __init__(self, embedder: TextEmbedder, model_directory: Path) -> None:
        self._embedder = embedder
        descriptions = {name: kind.descriptions for name, kind in FIELD_KINDS.items()}
        typical_texts = _SEPARATOR.split("|".join([*VALUE_EXAMPLES.values(), *descriptions.values()]))
        other_texts = _SEPARATOR.split("|".join([*RECORD_DESCRIPTIONS.values(), *TOPIC_EXAMPLES.values()]))
        texts = typical_texts + other_texts
        vectors = load_cached_array(model_directory, texts, lambda: embedder.embed_texts(texts))
        self._center = vectors[: len(typical_texts)].mean(axis=0)
        self._example_vectors = dict(zip(texts, normalize_vectors(vectors - self._center), strict=True))
        self._field_vectors = self._get_example_vectors(descriptions)
        self._record_vectors = self._get_example_vectors(RECORD_DESCRIPTIONS)
        self._topic_vectors = self._get_example_vectors(TOPIC_EXAMPLES)
        self.classify_heading = lru_cache(_MAX_CACHED_HEADINGS)(self._classify_heading)
        self._value_weights = load_cached_array(
            model_directory,
            (VALUE_EXAMPLES, descriptions, _RIDGE_PENALTY),
            lambda: _fit_classifier(list(self._get_example_vectors(VALUE_EXAMPLES).values())),
        )

    def embed_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return a unit vector for each of one or more `texts`."""
        vectors = self._embedder.embed_texts([text[:_MAX_TEXT_LENGTH] for text in texts])
        return normalize_vectors(vectors - self._center)

    def compute_similarity(self, texts: Sequence[str], vectors: FloatArray) -> float:
        """Return the mean, over `texts`, of the similarity to the nearest of `vectors`."""
        return float(compute_dot_products(self.embed_texts(texts), vectors).max(axis=1).mean())

    def score_field_kinds(self, text: str) -> dict[str, float]:
        """Return the similarity of `text` to the nearest description of each kind of field."""
        return self._score_examples(text, self._field_vectors)

    def score_record_types(self, text: str) -> dict[str, float]:
        """Return the similarity of `text` to the nearest description of each type of record."""
        return self._score_examples(text, self._record_vectors)

    def score_topics(self, text: str) -> dict[str, float]:
        """Return the similarity of `text` to the nearest heading of each topic."""
        return self._score_examples(text, self._topic_vectors)

    def classify_values(self, texts: Sequence[str]) -> dict[str, float]:
        """Return the probability of each type of VALUE_EXAMPLES, for `texts` that all have one type."""
        logits = compute_dot_products(self.embed_texts(texts), self._value_weights).mean(axis=0)
        weights = np.exp(_SOFTMAX_SCALE * len(set(texts)) ** 0.3 * logits)
        probabilities = weights / weights.sum()
        return dict(zip(VALUE_EXAMPLES, probabilities.tolist(), strict=True))

    def _classify_heading(self, text: str) -> tuple[str, float]:
        """Return the nearest topic, and the similarity to it, which is raised if no other is near."""
        scores = sorted(self.score_topics(text).items(), key=lambda pair: -pair[1])
        (topic, score), (_, next_score) = scores[:2]
        return topic, score + 0.6 * max(score - next_score - _CLEAR_MARGIN, 0)

    def _score_examples(self, text: str, vectors_by_name: Mapping[str, FloatArray]) -> dict[str, float]:
        vector = self.embed_texts([text])
        return {
            name: float(compute_dot_products(vector, vectors).max())
            for name, vectors in vectors_by_name.items()
        }

    def _get_example_vectors(self, examples: Mapping[str, str]) -> dict[str, FloatArray]:
        return {
            name: np.array([self._example_vectors[text] for text in _SEPARATOR.split(texts)])
            for name, texts in examples.items()
        }


def _fit_classifier(vectors_by_class: list[FloatArray]) -> FloatArray:
    """Return a row of weights for each class, by ridge regression in which all classes weigh the same."""
    inputs = np.concatenate(vectors_by_class)
    counts = np.array([len(vectors) for vectors in vectors_by_class])
    targets = np.repeat(np.eye(len(counts)), counts, axis=0)
    weighted = inputs.T * np.repeat(counts.mean() / counts, counts)
    covariance = weighted @ inputs + _RIDGE_PENALTY * np.eye(inputs.shape[1])
    return np.linalg.solve(covariance, weighted @ targets).T.astype(np.float32)
