"""The trap rule on small generated sites, without HTTP or Temporal. benchmarks/traps has the full sizes."""

import pytest

from tests.support.offline_crawl import crawl_offline
from tests.support.trap_suite import FINITE_SITES, INFINITE_SITES

LIMIT = 60
LOW_LIMIT = {"traps": {"max_stale_pages": LIMIT}}
GAP_LENGTHS = {"empty_chain_before_items": 100, "sparse_diary": 150, "sparse_calendar": 33}


@pytest.mark.parametrize("name", FINITE_SITES)
async def test_finite_site_loses_no_page(name, tmp_path):
    frontier = {"traps": {"max_stale_pages": 10 + GAP_LENGTHS.get(name, 0)}}
    size = 160 if name == "sparse_diary" else 100 if name in GAP_LENGTHS else 72
    result = await crawl_offline(FINITE_SITES[name](size), tmp_path, frontier=frontier)
    assert not result.missing_paths
    assert "trap_no_new_text" not in result.progress.get("refused_links", {})


@pytest.mark.parametrize("name", INFINITE_SITES)
async def test_infinite_site_ends_after_its_content(name, tmp_path):
    limit = 200 if name == "calendar_with_real_events" or "facets_with" in name else LIMIT
    frontier = {"traps": {"max_stale_pages": limit}}
    result = await crawl_offline(INFINITE_SITES[name](40), tmp_path, max_requests=1000, frontier=frontier)
    assert result.progress["ended_by"] == "exhausted"
    assert not result.missing_paths
    assert result.surplus_count < 3 * limit + 50
    assert result.progress["refused_links"]["trap_no_new_text"] > 0


async def test_result_does_not_depend_on_worker_memory(tmp_path):
    paths_by_mode = {}
    for restarts_worker in (False, True):
        site = INFINITE_SITES["calendar_with_unlabelled_token"](0)
        result = await crawl_offline(
            site, tmp_path / str(restarts_worker), restarts_worker=restarts_worker, frontier=LOW_LIMIT
        )
        paths_by_mode[restarts_worker] = sorted(result.requested_paths)
    assert paths_by_mode[True] == paths_by_mode[False]


async def test_short_chain_of_numbers_is_requested_once(tmp_path):
    result = await crawl_offline(FINITE_SITES["chained_single_rates"](30), tmp_path)
    assert len(result.requested_paths) == 31
