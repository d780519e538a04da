from itertools import islice

from tests.support.frontiers import make_entry, make_frontier
from trailhound.frontier.entry import FetchStatus
from trailhound.frontier.frontier import Frontier

HOST_DOWN_STATUS = FetchStatus("failed", "connection", retryable=True, pause_host=True, host_down=True)


def fail_rounds(frontier: Frontier, now, max_rounds):
    """Fail two concurrent requests in each round, until the host has no rounds left.

    Return the number of rounds, or None if `max_rounds` was not enough, and the time of the last round.
    """
    for round_count in range(1, max_rounds + 1):
        while not (batch := list(islice(frontier.top.take(now, lambda key: True), 2))):
            now = frontier.top.get_wake_time(now) + 0.01
        for taken in batch:
            frontier.top.settle(taken, HOST_DOWN_STATUS, now)
        if frontier.unreachable.has_exhausted_retries(make_entry("/"), now):
            return round_count, now
    return None, now


def make_filled_frontier():
    frontier = make_frontier()
    for number in range(100):
        frontier.top.push(make_entry(f"/{number}"))
    return frontier


def test_unreachable_host_layer_gives_unresponsive_host_the_retries_of_one_url():
    frontier = make_filled_frontier()
    round_count, now = fail_rounds(frontier, now=0, max_rounds=20)
    assert round_count == 4
    assert not frontier.unreachable.has_exhausted_retries(make_entry("https://b.example/"), now)
    assert not frontier.unreachable.has_exhausted_retries(make_entry("/"), now + 31)


def test_unreachable_host_layer_retries_host_for_a_minute_after_its_last_response():
    frontier = make_filled_frontier()
    frontier.top.settle(make_entry("/"), FetchStatus(), now=0)
    round_count, response_time = fail_rounds(frontier, now=0, max_rounds=7)
    assert round_count is None
    frontier.top.settle(make_entry("/"), FetchStatus(), response_time)
    round_count, now = fail_rounds(frontier, response_time, max_rounds=20)
    assert round_count == 8
    assert now - response_time > 61
