"""Evaluates gradient-boosted trees with numpy."""

from collections.abc import Iterable

import numpy as np

from trailhound.web.html.main_content.tokens import Array
from trailhound.web.html.main_content.weights import MAX_LEAF_COUNT, DecisionTree

_CHUNK_SIZE = 512


class TreeEnsemble:
    """Evaluates all splits of all trees at once (QuickScorer, Lucchese et al., 2015)."""

    def __init__(self, trees: list[DecisionTree]) -> None:
        split_count = MAX_LEAF_COUNT - 1
        self._features = _pad_rows((tree.features for tree in trees), split_count).T.astype(np.intp)
        self._thresholds = _pad_rows((tree.thresholds for tree in trees), split_count).T.astype(np.float32)
        self._left_leaves = _pad_rows((tree.left_leaves for tree in trees), split_count).T.astype(np.uint8)
        self._leaf_values = (
            _pad_rows((tree.leaf_values for tree in trees), MAX_LEAF_COUNT).ravel().astype(np.float32)
        )
        self._leaf_offsets = np.arange(len(trees))[:, None] * MAX_LEAF_COUNT

    def predict_log_odds(self, matrix: Array) -> Array:
        """Return the sum of the trees' values for each column of `matrix`."""
        starts = range(0, matrix.shape[1], _CHUNK_SIZE)
        return np.concatenate(
            [self._predict_chunk(matrix[:, start : start + _CHUNK_SIZE]) for start in starts]
        )

    def _predict_chunk(self, matrix: Array) -> Array:
        excluded = np.zeros((len(self._leaf_offsets), matrix.shape[1]), np.uint8)
        for features, thresholds, leaves in zip(
            self._features, self._thresholds, self._left_leaves, strict=True
        ):
            excluded |= (matrix.take(features, axis=0) > thresholds[:, None]).view(np.uint8) * leaves[:, None]
        # The result is the leftmost leaf that is not excluded: the number of trailing one bits.
        leaf_indexes = np.bitwise_count(excluded & ~(excluded + 1))
        log_odds: Array = self._leaf_values.take(self._leaf_offsets + leaf_indexes).sum(axis=0)
        return log_odds


def _pad_rows(rows: Iterable[list[int] | list[float]], width: int) -> Array:
    return np.array([[*row, *[0] * (width - len(row))] for row in rows], np.float64)
