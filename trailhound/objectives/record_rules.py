"""Rules about how a passage's score compares with those in the evidence.

They run in activities and are not replayed, so they can change between releases.
"""

from collections.abc import Sequence

from trailhound.objectives.evidence import MAX_PASSAGES

_TOP_PASSAGE_COUNT = 3
_MIN_SCORE_MARGIN = 3
"""Scores of passages on the same subject differ by a point or two, which is noise and not progress."""


def get_score_floor(top_scores: Sequence[float]) -> float:
    """Return the score that a passage must exceed to enter the evidence. `top_scores` is descending."""
    return top_scores[MAX_PASSAGES - 1] if len(top_scores) >= MAX_PASSAGES else 0


def get_top_score_floor(top_scores: Sequence[float]) -> float:
    """Return the lowest of the best _TOP_PASSAGE_COUNT scores, or 0 if `top_scores` has fewer."""
    return top_scores[_TOP_PASSAGE_COUNT - 1] if len(top_scores) >= _TOP_PASSAGE_COUNT else 0


def is_better_passage(score: float, top_scores: Sequence[float]) -> bool:
    """Return whether `score` counts as progress, given the descending `top_scores` of the evidence.

    It does if it enters the top _TOP_PASSAGE_COUNT scores by more than _MIN_SCORE_MARGIN.
    """
    if len(top_scores) < _TOP_PASSAGE_COUNT:
        return True
    return score > top_scores[_TOP_PASSAGE_COUNT - 1] + _MIN_SCORE_MARGIN
