"""Keeps the ranking of passages from looking like changes to a page."""

from collections.abc import Sequence

from trailhound.objectives.record_rules import get_score_floor
from trailhound.records.changes import is_edited_passage
from trailhound.records.types import ExtractedRecord
from trailhound.spec import Objective

_SCORE_MARGIN = 10
"""Passages on the same subject differ by a few points."""


def select_passages(
    objective: Objective,
    old: Sequence[ExtractedRecord],
    new: Sequence[ExtractedRecord],
    *,
    shown: Sequence[ExtractedRecord],
    top_scores: Sequence[float],
) -> list[ExtractedRecord]:
    """Return the passages to store for a page that was read again. `shown` are those of `old` still on it.

    A page gives only its best few passages, and the crawl kept only those that could enter its evidence. So
    a passage that is still shown stays, and another is added only if it is good enough to have been kept,
    or may be the edited version of one that is gone.
    """
    floor = min(get_score_floor(top_scores), objective.relevance_threshold)
    kept = {record.data: record for record in shown}
    old_texts, new_texts = {record.data for record in old}, {record.data for record in new}
    lost_texts = old_texts - kept.keys() - new_texts
    kept |= {
        record.data: record
        for record in new
        if record.data in old_texts
        or (record.score or 0) >= floor
        or any(is_edited_passage(text, record.data) for text in lost_texts)
    }
    return list(kept.values())


def get_min_logged_score(objective: Objective, top_scores: Sequence[float]) -> float:
    """Return the score below which a passage is unrelated to the goal, like a footer with a timestamp."""
    return min([objective.relevance_threshold, *top_scores[:1]]) - _SCORE_MARGIN
