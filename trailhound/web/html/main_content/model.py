"""Evaluates the trained model with numpy. It uses no BLAS call, so no result depends on a thread count."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from trailhound.web.html.elements import Element
from trailhound.web.html.main_content.features import PageFeatures
from trailhound.web.html.main_content.names import NameScorer
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.main_content.structure import find_atomic_ranges
from trailhound.web.html.main_content.tokens import Array, get_metadata_tokens
from trailhound.web.html.main_content.trees import TreeEnsemble
from trailhound.web.html.main_content.weights import Weights, load_weights

_TEMPERATURE = 1.3
"""The trees are overconfident on unseen sites, so their log-odds are divided by this."""
_MIN_PRICE_GAP = 0.05
"""A price is raised to the mean probability of its container if it is lower by more than this."""
_MAX_PRICE_LENGTH = 80
_CURRENCY_SIGN = re.compile(r"[$€£¥₹円元]")
_STYLE_SMOOTHING = 0.5
_MAX_THRESHOLD = 0.75
_RECALL_WEIGHT = 1.3
_ARTICLE_RECALL_WEIGHT = 0.3


class Prediction(NamedTuple):
    """The model's result for one page."""

    flags: list[bool]
    """For each segment, whether it is main content. At least one is."""
    is_article: bool


class ContentModel:
    """The classifier of segments."""

    def __init__(self, weights: Weights) -> None:
        self._scorer = NameScorer(weights)
        self._trees = TreeEnsemble(weights.trees)

    def select_segments(self, tree: Element, outline: Outline, title_index: int | None) -> Prediction:
        """Classify the segments of `outline`, given the index of the page's title among them."""
        features = PageFeatures(outline, title_index or 0)
        name_scores = self._scorer.score_names(features.tokens, get_metadata_tokens(tree))
        log_odds = self._trees.predict_log_odds(features.build_matrix(name_scores))
        probabilities = _smooth_probabilities(
            _compute_probability(log_odds / _TEMPERATURE), outline, features
        )
        # An article has one clear body. Elsewhere the boundary is uncertain, and losing text costs more.
        article_probability = float(_compute_probability(name_scores.page_types[0]))
        recall_weight = _RECALL_WEIGHT + article_probability * (_ARTICLE_RECALL_WEIGHT - _RECALL_WEIGHT)
        threshold = min(_find_threshold(probabilities, features.lengths, recall_weight), _MAX_THRESHOLD)
        return Prediction((probabilities >= threshold).tolist(), is_article=article_probability > 0.5)


@cache
def load_model() -> ContentModel:
    """Return the model that ships with the package."""
    return ContentModel(load_weights())


def _smooth_probabilities(probabilities: Array, outline: Outline, features: PageFeatures) -> Array:
    """Return `probabilities`, made consistent within style groups, priced cards, tables and plain lists."""
    groups, lengths = features.style_groups, features.lengths
    group_means = (np.bincount(groups, probabilities * lengths) / np.bincount(groups, lengths))[groups]
    smoothed: Array = probabilities + _STYLE_SMOOTHING * np.maximum(group_means - probabilities, 0)
    container_means = features.average_ranges(smoothed, *features.container_ranges)
    for index in np.flatnonzero(container_means > smoothed + _MIN_PRICE_GAP).tolist():
        text = outline.segments[index].text
        if len(text) <= _MAX_PRICE_LENGTH and _CURRENCY_SIGN.search(text) and "\n" not in text:
            smoothed[index] = container_means[index]
    if ranges := find_atomic_ranges(outline):
        for (start, end), mean in zip(
            ranges, features.average_ranges(smoothed, *np.array(ranges).T), strict=True
        ):
            smoothed[start:end] = mean
    return smoothed


def _find_threshold(probabilities: Array, lengths: Array, recall_weight: float) -> float:
    """Return the probability threshold that maximizes the expected F-score. `recall_weight` is β²."""
    order = np.argsort(-probabilities, kind="stable")
    expected_matches = (probabilities * lengths)[order].cumsum()
    scores = expected_matches / (lengths[order].cumsum() + recall_weight * expected_matches[-1])
    return float(probabilities[order[scores.argmax()]])


def _compute_probability(log_odds: Array) -> Array:
    probabilities: Array = (1 + np.tanh(log_odds / 2)) / 2
    return probabilities
