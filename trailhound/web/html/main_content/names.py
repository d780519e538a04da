"""Scores element names and page types with the token weights."""

from typing import NamedTuple

import numpy as np

from trailhound.web.html.main_content.tokens import Array, NameTokens, encode_word
from trailhound.web.html.main_content.weights import PAGE_TYPES, WEIGHT_SCALE, Weights


class NameScores(NamedTuple):
    """What the names of a page's nodes indicate. Each matrix has a column for each node."""

    log_odds: Array
    """Two rows: the node's term in the log-odds of main content, on any page and in articles."""
    share_bounds: Array
    """Two rows: the lowest and the negated highest `content_share` of the node's words."""
    page_types: Array
    """The log-odds of each of PAGE_TYPES."""


class NameScorer:
    """Looks up tokens in the weights."""

    def __init__(self, weights: Weights) -> None:
        # The last row is for unknown words.
        self._words = np.array([*map(encode_word, weights.name_words), np.iinfo(np.int64).max])
        self._weights = np.array([*weights.name_words.values(), [0] * (3 + len(PAGE_TYPES))]) / WEIGHT_SCALE
        self._metadata_tokens = weights.metadata_tokens

    def score_names(self, tokens: NameTokens, metadata_tokens: set[str]) -> NameScores:
        """Return the scores of the nodes of a page."""
        indexes = self._words.searchsorted(tokens.words)
        indexes[self._words[indexes] != tokens.words] = -1
        weights = self._weights.take(indexes, axis=0).T
        log_odds = np.add.reduceat(weights[:2], tokens.row_starts, axis=1) * tokens.word_scales
        share_bounds = np.minimum.reduceat([weights[2], -weights[2]], tokens.row_starts, axis=1)
        is_present = np.zeros(len(self._words), bool)
        is_present[indexes] = True
        # The terms are integers, so their sum does not depend on the order of the set.
        terms = filter(None, map(self._metadata_tokens.get, ["", *metadata_tokens]))
        metadata_terms = np.array(list(map(sum, zip(*terms, strict=True)))) / WEIGHT_SCALE
        return NameScores(
            log_odds.take(tokens.node_rows, axis=1),
            share_bounds.take(tokens.node_rows, axis=1),
            self._weights.compress(is_present, axis=0)[:, 3:].sum(axis=0) + metadata_terms,
        )
