"""The trap layer's budgets. `tests/pipeline/test_trap_suite.py` tests the whole rule on generated sites."""

import pytest
from msgspec.structs import replace

from tests.support.frontiers import (
    ORIGIN,
    get_paths,
    make_entry,
    make_frontier,
    make_plan,
    make_redirect_status,
    round_trip_json,
    take_all,
)
from trailhound.frontier import traps
from trailhound.frontier.entry import FetchStatus
from trailhound.frontier.frontier import Frontier

STALE = FetchStatus(stale=True)
CUT = "trap_no_new_text"


def make_suspect_entry(path, source_path="/cal/0", stale_depth=5, **fields):
    return make_entry(path, stale_depth=stale_depth, source_url=ORIGIN + source_path, **fields)


def release_entries(frontier):
    for entry in frontier.traps.pop_released_entries():
        assert frontier.top.push(entry) is None


def settle_all(frontier, status=STALE):
    """Settle queued and released entries until none is left, and return their paths."""
    paths = []
    release_entries(frontier)
    while entries := take_all(frontier):
        for entry in entries:
            frontier.top.settle(entry, status, 0)
        paths += get_paths(entries)
        release_entries(frontier)
    return paths


def make_exhausted_frontier(template="/cal/{}"):
    """Return a frontier that has fetched 20 stale pages of `template`, and was offered 30 more."""
    frontier = make_frontier(traps={"max_stale_pages": 20})
    for number in range(1, 51):
        frontier.top.push(make_suspect_entry(template.format(number), template.format(0)))
    assert len(settle_all(frontier)) == 20
    assert frontier.traps.rejected_count == 30
    return frontier


def make_v1_frontier(on_pruned=None, **settings):
    return Frontier(replace(make_plan(frontier=settings).frontier, rules_version=1), on_pruned)


def test_held_link_is_counted_once_and_queued_by_productive_page():
    frontier = make_exhausted_frontier()
    assert frontier.top.push(make_suspect_entry("/cal/50")) == CUT
    assert frontier.traps.rejected_count == 30
    assert frontier.top.push(make_entry("/cal/50")) is None
    assert frontier.traps.rejected_count == 29


def test_productive_page_releases_pattern_that_led_to_it():
    frontier = make_exhausted_frontier()
    assert frontier.top.push(make_suspect_entry("/event/a", "/cal/20")) is None
    assert len(settle_all(frontier, FetchStatus())) == 31


@pytest.mark.parametrize(("limit", "expected_count"), [(20, 0), (25, 5), (None, 30)])
def test_restored_layer_applies_new_limit_to_held_links(limit, expected_count):
    frontier = make_frontier(traps={"max_stale_pages": limit})
    frontier.restore(round_trip_json(make_exhausted_frontier().save()))
    assert len(settle_all(frontier)) == expected_count


def test_exhausted_area_does_not_limit_another():
    frontier = make_exhausted_frontier()
    for number in range(1, 21):
        assert frontier.top.push(make_suspect_entry(f"/log/old/{number}", "/log/old/0")) is None


def test_directories_of_one_shape_share_a_budget():
    frontier = make_exhausted_frontier()
    for number in range(1, 21):
        frontier.top.push(make_suspect_entry(f"/kalender/{number}", "/kalender/0"))
    assert len(settle_all(frontier)) == 3


def test_listing_is_followed_past_a_stale_page_in_exhausted_area():
    frontier = make_exhausted_frontier("/list/7/page/{}")
    assert frontier.top.push(make_suspect_entry("/list/8/page/3", "/list/8/page/2", stale_depth=1)) is None
    assert frontier.top.push(make_suspect_entry("/list/8/page/9", "/list/8/page/8", stale_depth=4)) == CUT


def test_best_rated_link_is_queued_in_exhausted_area():
    frontier = make_exhausted_frontier()
    assert frontier.top.push(make_suspect_entry("/cal/60", rating=90, priority=90)) is None
    assert frontier.top.push(make_suspect_entry("/cal/61", rating=80, priority=80)) == CUT


def test_redirect_target_settles_for_the_suspect_link():
    frontier = make_frontier(traps={"max_stale_pages": 1})
    for number in (1, 2):
        frontier.top.push(make_suspect_entry(f"/cal/{number}"))
    frontier.top.settle(*take_all(frontier), make_redirect_status("/article"), 0)
    assert settle_all(frontier, FetchStatus()) == ["/article", "/cal/2"]


def test_links_beyond_held_limit_are_counted_and_not_seen(monkeypatch):
    monkeypatch.setattr(traps, "_MAX_HELD_ENTRIES", 30)
    frontier = make_exhausted_frontier()
    assert frontier.top.push(make_suspect_entry("/cal/60")) == CUT
    assert frontier.traps.rejected_count == 31
    assert frontier.top.push(make_entry("/cal/30")) is None


def test_layer_restores_quotas_from_version_1_checkpoint():
    old_frontier, frontier = (
        make_v1_frontier(traps={"max_per_prefix": 1}),
        make_frontier(traps={"max_per_prefix": 1}),
    )
    old_frontier.top.push(make_entry("/a/1"))
    old_frontier.top.settle(*take_all(old_frontier), STALE, 0)
    for number in range(1000):
        old_frontier.top.push(make_entry(f"/{number}.xml", is_sitemap=True))
    frontier.restore(round_trip_json(old_frontier.save()))
    assert frontier.top.push(make_entry("/a/2")) == "trap_prefix_full"
    assert frontier.top.push(make_entry("/new.xml", is_sitemap=True)) == "sitemap_count"


def test_version_1_layer_prunes_queued_retried_and_revisited_pages_but_not_seeds():
    pruned = []
    frontier = make_v1_frontier(
        on_pruned=lambda pruned_entry, reason: pruned.append(pruned_entry),
        traps={"max_stale_pages": 2},
        revisit={"news": 1},
    )
    frontier.top.settle(make_entry("/c/1", sequence=1), FetchStatus("failed", retryable=True), 0)
    frontier.top.settle(make_entry("/c/2", tag="news"), STALE, 0)
    frontier.top.push(make_entry("/c/3"))
    frontier.top.push(make_entry("/c/4", depth=0))
    frontier.top.settle(make_entry("/c/5"), STALE, 0)
    assert frontier.top.push(make_entry("/c/6")) == "trap_no_new_text"
    assert get_paths(take_all(frontier, now=10)) == ["/c/4"]
    assert sorted(get_paths(pruned)) == ["/c/1", "/c/2", "/c/3"]


def test_trap_layer_rejects_urls_beyond_max_per_prefix():
    frontier = make_frontier(traps={"max_per_prefix": 2})
    reasons = [frontier.top.push(make_entry(path)) for path in ("/a/1", "/a/1", "/a/2?x", "/a/3", "/b/1")]
    assert reasons == [None, "seen", None, "trap_prefix_full", None]


def test_trap_layer_limits_sitemaps_per_site():
    frontier = make_frontier()
    reasons = [frontier.top.push(make_entry(f"/{number}.xml", is_sitemap=True)) for number in range(1001)]
    assert reasons == [None] * 1000 + ["sitemap_count"]
    assert frontier.top.push(make_entry("https://b.example/s.xml", is_sitemap=True)) is None
