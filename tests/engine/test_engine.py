"""When objectives and crawls end, and what a new seed or a new start reopens."""

import pytest

from tests.engine.simulation import MODEL_JOB_TYPES, CrawlSimulation, FakePage, make_objective, make_url
from trailhound.engine.jobs import ExtractJob, FetchJob


def make_page_chain(*records_by_page):
    """Return a web in which each page links to the next."""
    return {
        make_url(index): FakePage([make_url(index + 1)], records)
        for index, records in enumerate(records_by_page)
    }


def get_stop_reasons(progress):
    return [objective["stop_reason"] for objective in progress["objectives"].values()]


def make_sequential_crawl(web, *objectives, **spec):
    return CrawlSimulation(web, *objectives, fetch={"concurrency": 1}, **spec)


def is_extract_job(job):
    return isinstance(job, ExtractJob)


@pytest.mark.parametrize(
    ("stop_when", "expected_page_count", "expected_reasons"),
    [("any", 1, ["target_items", None]), ("all", 3, ["target_items"] * 2)],
)
def test_stop_when_ends_crawl_on_any_or_all_objectives(stop_when, expected_page_count, expected_reasons):
    objectives = make_objective("few", target_items=1), make_objective("more", target_items=3)
    crawl = make_sequential_crawl(make_page_chain(*[["word"]] * 9), *objectives, stop_when=stop_when)
    progress = crawl.run_jobs()
    assert progress["ended_by"] == "objectives"
    assert get_stop_reasons(progress) == expected_reasons
    assert len(crawl.fetched_urls) == expected_page_count


def test_target_pages_counts_pages_with_record_or_relevant_rating_but_not_failures():
    web = {make_url(0): FakePage([make_url(n) for n in range(1, 5)]), make_url(1): FakePage(fails=True)}
    crawl = make_sequential_crawl(web, make_objective(target_pages=2), frontier={"retry": 0})
    assert get_stop_reasons(crawl.run_jobs()) == ["target_pages"]
    assert crawl.fetched_urls == [make_url(n) for n in range(4)]

    crawl = CrawlSimulation(make_page_chain(["word"]), make_objective(target_pages=1))
    assert get_stop_reasons(crawl.run_jobs()) == ["target_pages"]


def test_stall_after_counts_only_consecutive_successful_pages():
    web = make_page_chain([], ["word"], [], [], [])
    web[make_url(2)].links.insert(0, make_url("broken"))
    web[make_url("broken")] = FakePage(fails=True)
    crawl = make_sequential_crawl(web, make_objective(stall_after=2))
    assert get_stop_reasons(crawl.run_jobs()) == ["stalled"]
    assert crawl.fetched_urls[-2:] == [make_url("broken"), make_url(3)]


def test_new_seed_reopens_stalled_objective_and_requeues_deferred_extractions():
    seeds = [make_url(0, site) for site in "abcdef"]
    crawl = CrawlSimulation(
        {seeds[4]: FakePage(records=["word"])}, make_objective(stall_after=1), seeds=seeds
    )
    crawl.finish_job(crawl.pending_jobs[0])
    crawl.finish_job(crawl.pending_jobs[0])
    assert (crawl.get_objective_state().stop_reason, crawl.progress["unread_pages"]) == ("stalled", 2)
    crawl.send_message("seeds", make_url("new"))
    crawl.run_jobs(is_blocked=lambda job: isinstance(job, (*MODEL_JOB_TYPES, FetchJob)))
    assert crawl.get_objective_state().stop_reason is None
    assert crawl.run_jobs()["objectives"]["o"]["items"] == 1


def test_stop_extracts_pages_in_flight_and_fetches_no_others():
    crawl = CrawlSimulation(make_page_chain(["word"], ["word"]))
    crawl.send_message("stop")
    progress = crawl.run_jobs()
    assert (progress["ended_by"], progress["objectives"]["o"]["items"]) == ("user", 1)
    assert len(crawl.fetched_urls) == 1


def test_budget_failure_of_concurrent_job_is_retried_alone():
    seeds = [make_url(0, site) for site in "ab"]
    crawl = CrawlSimulation({seed: FakePage(records=["word"]) for seed in seeds}, seeds=seeds)
    crawl.run_jobs(is_blocked=is_extract_job)
    crawl.finish_job(crawl.pending_jobs[1], "budget")
    progress = crawl.run_jobs()
    assert (progress["ended_by"], progress["objectives"]["o"]["items"]) == ("exhausted", 2)


def test_failed_extraction_is_retried_on_restart_but_not_on_new_seed():
    crawl = CrawlSimulation({make_url(0): FakePage(records=["word"])})
    crawl.run_jobs(is_blocked=is_extract_job)
    crawl.finish_job(crawl.pending_jobs[0], "failed")
    crawl.send_message("seeds", make_url(1))
    assert (crawl.run_jobs()["unread_pages"], crawl.get_objective_state().item_count) == (1, 0)
    crawl.restart_crawl()
    assert "unread_pages" not in crawl.run_jobs()
    assert crawl.get_objective_state().item_count == 1


def test_restart_reopens_objective_for_changed_stop_condition_but_not_changed_model():
    objective = {"goal": "find words", "name": "o", "done_when": "yes"}
    crawl = make_sequential_crawl(make_page_chain(["yes"], ["word"], ["word"]), objective)
    assert get_stop_reasons(crawl.run_jobs()) == ["met"]
    crawl.restart_crawl(model="local")
    assert get_stop_reasons(crawl.run_jobs()) == ["met"]
    crawl.restart_crawl(model="ollama:x", objectives=[{"goal": "find words", "name": "o", "target_items": 2}])
    assert get_stop_reasons(crawl.run_jobs()) == ["target_items"]
    assert crawl.fetched_urls == [make_url(0), make_url(1)]


def test_local_model_never_judges_and_its_default_stall_is_cleared_by_model_change():
    objective = {"goal": "find words", "name": "o", "done_when": "yes"}
    crawl = make_sequential_crawl(make_page_chain(["yes", "veto"], *[[]] * 99), objective, model="local")
    assert get_stop_reasons(crawl.run_jobs()) == ["stalled"]
    assert not crawl.judgments
    crawl.restart_crawl(model="ollama:x")
    assert get_stop_reasons(crawl.run_jobs()) == [None]
    assert len(crawl.fetched_urls) == 101


def test_stored_match_newer_than_checkpoint_does_not_finish_objective_without_evidence():
    crawl = CrawlSimulation(make_page_chain([]), make_objective(done_when_record={"required": ["word"]}))
    crawl.drain_jobs()
    crawl.reload_checkpoint(crawl.engine.control)
    crawl.state.prepare_new_start(stored_matches=[("", "o")])
    assert crawl.get_objective_state().stop_reason is None
