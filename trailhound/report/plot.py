"""Plots an objective's results against the pages fetched, as a step line in a 100 by 100 SVG view box."""

import math
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from trailhound.store.statistics import PageContribution


class StepPlot(Struct):
    """The cumulative record count, or the best score so far, by page number."""

    svg_path: str
    is_score: bool
    """True for ranked passages, whose count is not informative."""
    y_max: int
    page_count: int
    final_value: float
    final_page: int
    """The first page at which the line reaches `final_value`."""


def build_plot(page_stats: Sequence[PageContribution], page_count: int) -> StepPlot | None:
    """Return the plot of `page_stats`, which are in fetch order, or None if every value is zero."""
    is_score = any(stats.score is not None for stats in page_stats)
    values: list[float] = (
        list(accumulate((stats.score or 0 for stats in page_stats), max))
        if is_score
        else list(accumulate(stats.new_record_count for stats in page_stats))
    )
    if not any(values):
        return None
    final_value = values[-1]
    page_count = max(page_count, page_stats[-1].page_number, 1)
    y_max = 100 if is_score else _round_up_axis_limit(final_value)
    # Rounding x to a multiple of 0.2 limits the path to 501 points.
    points = {
        round(500 * stats.page_number / page_count) / 5: value
        for stats, value in zip(page_stats, values, strict=True)
    }
    segments = "".join(f"H{x:g}V{100 - 100 * value / y_max:.1f}" for x, value in points.items())
    return StepPlot(
        svg_path=f"M0 100{segments}H100",
        is_score=is_score,
        y_max=y_max,
        page_count=page_count,
        final_value=final_value,
        final_page=page_stats[values.index(final_value)].page_number,
    )


def _round_up_axis_limit(value: float) -> int:
    """Round `value` up to an even multiple of a power of ten, so that the middle tick is an integer."""
    unit: int = 2 * 10 ** max(0, int(math.log10(value / 2)))
    return math.ceil(value / unit) * unit
