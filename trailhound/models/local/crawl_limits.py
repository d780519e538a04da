"""The concurrency limit and the stopping rule of a crawl that uses the local model."""

DEFAULT_STALL_AFTER = 24
"""The number of consecutive successful pages without a better passage after which a crawl stops."""

_LOW_SCORE = 72
_HIGH_SCORE = 85
_MIN_PAGES_AT_LOW_SCORE = 72
_PAGES_PER_WINDOW_INCREMENT = 12


def get_min_pages(best_score: float) -> int:
    """Return the number of pages to process before the crawl may stall.

    A best passage with a low score is rarely the answer, so the result falls linearly from
    _MIN_PAGES_AT_LOW_SCORE at _LOW_SCORE to 0 at _HIGH_SCORE.
    """
    uncertainty = (_HIGH_SCORE - best_score) / (_HIGH_SCORE - _LOW_SCORE)
    return round(_MIN_PAGES_AT_LOW_SCORE * min(max(uncertainty, 0), 1))


def get_window_size(fetched_count: int) -> int:
    """Return how many pages of a site may be in flight after `fetched_count` have been fetched.

    The first pages are the most informative, so they are fetched one at a time.
    """
    return 1 + fetched_count // _PAGES_PER_WINDOW_INCREMENT
