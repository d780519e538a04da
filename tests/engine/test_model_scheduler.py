"""The scheduling of judge and link rating jobs, and the effect of their results."""

from tests.engine.simulation import CrawlSimulation, FakePage, make_link, make_objective, make_url
from trailhound.engine import result_handlers
from trailhound.engine.jobs import FetchJob, JudgeJob, RateLinksJob
from trailhound.engine.results import ResultChunk

JUDGED_OBJECTIVE = make_objective(done_when="a page says yes")
SEQUENTIAL_FETCH = {"concurrency": 1}


def is_judge_job(job):
    return isinstance(job, JudgeJob)


def is_rating_job(job):
    return isinstance(job, RateLinksJob)


def make_crawl_with_stale_judge_job(second_word):
    """Return a crawl whose pending judge job has the record "yes", but not the newer `second_word`."""
    web = {make_url(1): FakePage(records=["yes"]), make_url(2): FakePage(records=[second_word])}
    crawl = CrawlSimulation(web, JUDGED_OBJECTIVE, seeds=list(web))
    crawl.run_jobs(is_blocked=is_judge_job)
    return crawl


def test_judge_job_is_not_duplicated_when_records_arrive_while_it_runs():
    (job,) = make_crawl_with_stale_judge_job("plain").pending_jobs
    assert [record.data for record in job.evidence] == [{"word": "yes"}]


def test_stale_positive_verdict_does_not_finish_objective():
    progress = make_crawl_with_stale_judge_job("veto").run_jobs()
    assert (progress["ended_by"], progress["objectives"]["o"]["stop_reason"]) == ("exhausted", None)


def test_stale_positive_verdict_is_confirmed_before_more_fetching_or_rating():
    crawl = make_crawl_with_stale_judge_job("plain")
    crawl.finish_job(crawl.pending_jobs[0])
    crawl.state.rating_queue.add("", make_link(make_url(3), parent=make_url(2)), 0)
    crawl.send_message("seeds", make_url(4))
    crawl.run_jobs(is_blocked=lambda job: isinstance(job, JudgeJob | FetchJob | RateLinksJob))
    assert [type(job) for job in crawl.pending_jobs] == [JudgeJob]
    assert crawl.get_objective_state().stop_reason is None
    assert crawl.run_jobs()["objectives"]["o"]["stop_reason"] == "met"


def test_judging_is_not_starved_by_continuous_records():
    web = {make_url(n): FakePage([make_url(n + 1), make_url(n + 2)], ["yes"]) for n in range(100)}
    crawl = CrawlSimulation(web, JUDGED_OBJECTIVE)
    while crawl.pending_jobs:
        # Whenever possible, finish a judge job only after its evidence has become stale.
        version = crawl.get_objective_state().evidence.version
        stale_jobs = [job for job in crawl.get_pending_jobs(JudgeJob) if job.version < version]
        crawl.finish_job((stale_jobs or sorted(crawl.pending_jobs, key=is_judge_job))[0])
    assert crawl.get_objective_state().stop_reason == "met"
    assert len(crawl.fetched_urls) < 10


def test_judging_requires_changed_evidence_and_completes_before_crawl_ends():
    crawl = CrawlSimulation({make_url(0): FakePage([make_url(1), make_url(2)], ["plain"])}, JUDGED_OBJECTIVE)
    assert crawl.run_jobs(is_blocked=is_judge_job)["ended_by"] is None
    assert crawl.run_jobs()["ended_by"] == "exhausted"
    assert len(crawl.judgments) == 1
    crawl.restart_crawl()
    assert crawl.run_jobs()["objectives"]["o"]["stop_reason"] is None
    assert len(crawl.judgments) == 1


def test_judging_is_skipped_when_target_items_is_reached():
    objective = {**JUDGED_OBJECTIVE, "target_items": 2}
    crawl = CrawlSimulation({make_url(0): FakePage(records=["yes", "plain"])}, objective)
    assert crawl.run_jobs()["objectives"]["o"]["stop_reason"] == "target_items"
    assert not crawl.judgments


def test_positive_verdict_is_discarded_after_stop_or_error():
    stopped = CrawlSimulation({make_url(0): FakePage(records=["yes"])}, JUDGED_OBJECTIVE)
    stopped.run_jobs(is_blocked=is_judge_job)
    stopped.send_message("stop")
    assert (stopped.run_jobs()["ended_by"], stopped.get_objective_state().stop_reason) == ("user", None)

    failed = CrawlSimulation({make_url(0): FakePage([make_url(1)], ["yes"])}, JUDGED_OBJECTIVE)
    failed.run_jobs(is_blocked=lambda job: isinstance(job, JudgeJob | RateLinksJob))
    failed.fail_job(*failed.get_pending_jobs(RateLinksJob))
    assert (failed.run_jobs()["error"], failed.get_objective_state().stop_reason) == ("refused", None)


def test_positive_verdict_overrides_stall_that_occurred_while_judging():
    objective = {**JUDGED_OBJECTIVE, "stall_after": 1}
    crawl = CrawlSimulation({make_url(0): FakePage([make_url(1), make_url(2)], ["yes"])}, objective)
    crawl.run_jobs(is_blocked=is_judge_job)
    assert crawl.run_jobs()["objectives"]["o"]["stop_reason"] == "met"


def test_judging_stops_once_evidence_is_omitted():
    web = {make_url(0): FakePage([make_url(1)], ["yes"] * 129), make_url(1): FakePage(records=["yes"])}
    crawl = CrawlSimulation(web, JUDGED_OBJECTIVE)
    objective = crawl.run_jobs()["objectives"]["o"]
    assert (objective["items"], objective["evidence_omitted"], objective["stop_reason"]) == (130, True, None)
    assert not crawl.judgments


def test_failed_judge_job_is_retried_on_restart():
    crawl = CrawlSimulation({make_url(0): FakePage(records=["yes"])}, JUDGED_OBJECTIVE)
    crawl.run_jobs(is_blocked=is_judge_job)
    crawl.finish_job(crawl.pending_jobs[0], "failed")
    assert (crawl.run_jobs()["model"]["failures"], crawl.get_objective_state().stop_reason) == (1, None)
    crawl.restart_crawl()
    assert crawl.run_jobs()["ended_by"] == "objectives"


def test_rating_applies_each_objective_threshold_and_highest_accepted_rating_sets_priority():
    web = {
        make_url(0): FakePage([make_url("neither"), make_url("low"), make_url("both")]),
        make_url("neither"): FakePage(rating={"strict": 89, "lax": 19}),
        make_url("low"): FakePage(rating={"strict": 85, "lax": 25}),
        make_url("both"): FakePage(rating={"strict": 10, "lax": 40}),
    }
    objectives = make_objective("strict", threshold=90), make_objective("lax", threshold=20)
    crawl = CrawlSimulation(web, *objectives, fetch=SEQUENTIAL_FETCH)
    assert crawl.run_jobs()["refused_links"] == {"below_threshold": 1}
    assert crawl.fetched_urls == [make_url(0), make_url("both"), make_url("low")]


def test_rating_is_requested_once_for_link_on_two_pages():
    shared_url, own_url = make_url("shared"), make_url("own")
    web = {make_url(1): FakePage([shared_url]), make_url(2): FakePage([shared_url, own_url])}
    crawl = CrawlSimulation(web, seeds=[make_url(1)])
    crawl.run_jobs(is_blocked=is_rating_job)
    crawl.send_message("seeds", make_url(2))
    crawl.run_jobs(is_blocked=is_rating_job)
    assert [[link.url for link in job.urls] for job in crawl.pending_jobs] == [[shared_url], [own_url]]
    crawl.run_jobs()
    assert crawl.fetched_urls.count(shared_url) == 1


def test_rating_batch_collects_links_of_concurrent_pages_until_flush_time():
    web = {make_url(0, site): FakePage([make_url(1, site)]) for site in "abc"}
    crawl = CrawlSimulation(web, make_objective(rating_flush_ms=5000), seeds=[make_url(0, "a")])
    for site in "bc":
        crawl.send_message("seeds", make_url(0, site))
        crawl.run_jobs(is_blocked=lambda job: isinstance(job, FetchJob))
    slow_job = crawl.get_pending_jobs(FetchJob)[-1]
    crawl.run_jobs(is_blocked=lambda job: job is slow_job or is_rating_job(job))
    assert crawl.pending_jobs == [slow_job]
    while not crawl.get_pending_jobs(RateLinksJob):
        crawl.advance_clock()
    assert 4 <= crawl.now < 5.1
    assert [len(job.urls) for job in crawl.get_pending_jobs(RateLinksJob)] == [2]


def test_rating_jobs_respect_batch_size_and_concurrency_limit():
    web = {make_url(0): FakePage([make_url(n) for n in range(1, 40)])}
    crawl = CrawlSimulation(web, make_objective(rating_batch_size=5))
    crawl.run_jobs(is_blocked=is_rating_job)
    assert [len(job.urls) for job in crawl.pending_jobs] == [5] * 4


def test_failed_rating_queues_links_last():
    web = {make_url(0): FakePage([make_url(1), make_url(2)])}
    crawl = CrawlSimulation(web, make_objective(rating_batch_size=1), fetch=SEQUENTIAL_FETCH)
    crawl.run_jobs(is_blocked=is_rating_job)
    crawl.finish_job(crawl.pending_jobs[0], "failed")
    assert crawl.run_jobs()["model"]["failures"] == 1
    assert crawl.fetched_urls == [make_url(0), make_url(2), make_url(1)]


def test_finished_objective_gets_no_model_jobs_but_its_links_stay_queued():
    web = {
        make_url(0): FakePage([make_url(1), make_url(2)]),
        make_url(1): FakePage(records=["word"], rating={"first": 90, "other": 0}),
        make_url(2): FakePage([make_url(3)], rating={"first": 60, "other": 0}),
    }
    objectives = make_objective("first", target_items=1), make_objective("other")
    crawl = CrawlSimulation(web, *objectives, fetch=SEQUENTIAL_FETCH)
    crawl.run_jobs()
    model_tasks = [*crawl.extraction_counts, *crawl.rating_counts]
    assert [name for url, name in model_tasks if url == make_url(3)] == ["other", "other"]
    assert (make_url(2), "first") not in crawl.extraction_counts


def test_rating_skips_links_of_site_at_its_page_limit():
    web = {
        make_url(0, "a"): FakePage([make_url(1, "a")]),
        make_url(1, "a"): FakePage([make_url(2, "a")]),
        make_url(0, "b"): FakePage(),
    }
    crawl = CrawlSimulation(web, seeds=[make_url(0, "a"), make_url(0, "b")], limits={"max_pages_per_site": 2})
    assert crawl.run_jobs()["ended_by"] == "max_pages"
    assert list(crawl.rating_counts) == [(make_url(1, "a"), "o")]


def test_deferred_links_are_rated_once_their_site_is_idle_while_other_sites_are_busy():
    web = {
        make_url(0, "busy"): FakePage([make_url(n, "busy") for n in range(1, 50)]),
        make_url(0, "idle"): FakePage(),
    }
    crawl = CrawlSimulation(web, seeds=list(web), per_site=True)
    link = make_link(make_url(1, "idle"), parent=make_url(0, "idle"))
    crawl.stored_chunks["deferred"] = ResultChunk(urls=[link])
    crawl.state.deferred_link_chunks.append((link.site, "deferred"))
    crawl.run_jobs()
    assert crawl.fetched_urls.index(link.url) < 20
    assert len(crawl.fetched_urls) == 52


def test_second_link_to_queued_url_is_marked_was_queued_for_local_model():
    web = {make_url(0): FakePage([make_url(1), make_url(2)])}
    crawl = CrawlSimulation(web, {"name": "o", "goal": "find words"}, model="local")
    crawl.run_jobs(is_blocked=lambda job: isinstance(job, FetchJob) and job.entries[0].url != make_url(0))
    chunk = ResultChunk(urls=[make_link(make_url(2), parent=make_url(1))])
    result_handlers.apply_chunk(crawl.state, chunk, crawl.now)
    assert [link.was_queued for link in crawl.state.rating_queue.save()] == [True]
