import pytest

from tests.support.frontiers import ORIGIN, make_entry, make_frontier, make_redirect_status, take_all
from trailhound.frontier.entry import FetchStatus

RETRYABLE_FAILURE = FetchStatus("failed", "http_500", retryable=True)


def measure_retry_delays(**retry):
    """Fail one URL until its retries are exhausted, and return the delay before each retry."""
    frontier, now, delays = make_frontier(retry=retry), 0, []
    frontier.top.push(make_entry("/"))
    while frontier.top.settle(*take_all(frontier, now), RETRYABLE_FAILURE, now) is None:
        delays.append(frontier.top.get_wake_time(now) - now)
        assert not take_all(frontier, now + 0.99 * delays[-1])
        now = frontier.top.get_wake_time(now)
    return delays


def test_retry_layer_backs_off_exponentially_up_to_maximum():
    assert measure_retry_delays(count=8, jitter=0) == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert measure_retry_delays(initial=1, factor=3, maximum=5, jitter=0) == [1, 3, 5]


def test_retry_layer_jitter_adds_up_to_25_percent():
    ratios = [delay / base for delay, base in zip(measure_retry_delays(), [0.5, 1, 2], strict=True)]
    assert len(set(ratios)) == 3
    assert all(1 <= ratio <= 1.25 for ratio in ratios)


@pytest.mark.parametrize("fetch_status", [FetchStatus(), FetchStatus("failed", "http_404")])
def test_revisit_layer_keeps_priority_and_starts_from_first_url(fetch_status):
    frontier = make_frontier(revisit={"news": 60})
    frontier.top.push(make_entry("/old", tag="news", priority=5))
    for visit in range(3):
        now = 60 * visit
        (taken,) = take_all(frontier, now)
        assert (taken.url, taken.priority, taken.visit) == (ORIGIN + "/old", 5, visit)
        frontier.top.settle(taken, make_redirect_status("/new"), now)
        frontier.top.settle(*take_all(frontier, now), fetch_status, now)
        assert frontier.top.get_wake_time(now) == now + 60
        assert not take_all(frontier, now + 59)
