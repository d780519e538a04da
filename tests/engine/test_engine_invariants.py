"""For any web, spec and order of job results, the crawl ends and the engine's invariants hold."""

import json
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.engine.simulation import (
    MODEL_JOB_TYPES,
    CrawlSimulation,
    FakePage,
    is_objective_met,
    make_objective,
    make_url,
)
from trailhound.engine import jobs
from trailhound.engine.progress import build_evidence
from trailhound.urls import get_site

URLS = [make_url(number, site) for site in "ab" for number in range(7)]
pages = st.builds(
    FakePage,
    links=st.lists(st.sampled_from(URLS), min_size=2, max_size=6, unique=True),
    records=st.lists(st.sampled_from(["yes", "veto", "plain"]), max_size=2),
    rating=st.fixed_dictionaries({name: st.sampled_from([90, 60, 10]) for name in "op"}),
    fails=st.sampled_from([False] * 5 + [True]),
)
stop_conditions = st.sampled_from(
    [
        {},
        {"done_when": "yes"},
        {"done_when": "yes", "stall_after": 2},
        {"target_items": 4},
        {"target_pages": 3},
    ]
)
batch_settings = st.sampled_from([{}, {"rating_batch_size": 2}, {"rating_flush_ms": 5000}])
specs = st.fixed_dictionaries(
    {
        "per_site": st.booleans(),
        "stop_when": st.sampled_from(["all", "any"]),
        "fetch": st.sampled_from([{"concurrency": 8}, {"concurrency": 2}, {"concurrency": 1}]),
        "limits": st.sampled_from([{}, {"max_pages": 6}, {"max_pages_per_site": 3}]),
        "frontier": st.just({"retry": 1}),
    }
)


def normalize_checkpoint(checkpoint):
    """Decode `checkpoint` and sort its queue entries, whose order is not significant."""
    state = json.loads(checkpoint)
    state["frontier"]["Queue"]["entries"].sort(key=str)
    return state


class EngineStateMachine(RuleBasedStateMachine):
    crawl: CrawlSimulation | None = None

    @initialize(
        web=st.fixed_dictionaries(dict.fromkeys(URLS, pages)),
        objective_settings=st.lists(st.tuples(stop_conditions, batch_settings), min_size=1, max_size=2),
        spec=specs,
        max_model_calls=st.sampled_from([None, None, 5]),
        stores_fetch_results=st.booleans(),
    )
    def start_crawl(self, web, objective_settings, spec, max_model_calls, stores_fetch_results):
        objectives = [
            make_objective(name, **conditions, **batching)
            for name, (conditions, batching) in zip("op", objective_settings, strict=False)
        ]
        self.crawl = CrawlSimulation(web, *objectives, seeds=[make_url(0, "a"), make_url(0, "b")], **spec)
        self.crawl.max_model_calls = max_model_calls
        self.crawl.stores_fetch_results = stores_fetch_results
        self.met_objectives = set()

    @precondition(lambda self: self.crawl.pending_jobs)
    @rule(indexes=st.lists(st.integers(0, 7), min_size=1, max_size=4))
    def finish_jobs(self, indexes):
        for index in indexes:
            if pending_jobs := self.crawl.pending_jobs:
                self.crawl.finish_job(pending_jobs[index % len(pending_jobs)])
                self.check_verdicts_match_current_evidence()

    @precondition(lambda self: self.crawl.pending_jobs)
    @rule()
    def finish_judge_job_last(self):
        while other_jobs := [job for job in self.crawl.pending_jobs if not isinstance(job, jobs.JudgeJob)]:
            self.crawl.finish_job(other_jobs[0])
        self.finish_jobs([0])

    @precondition(lambda self: self.crawl.get_pending_jobs(*MODEL_JOB_TYPES))
    @rule(is_fatal=st.booleans())
    def fail_model_job(self, is_fatal):
        job = self.crawl.get_pending_jobs(*MODEL_JOB_TYPES)[0]
        if is_fatal:
            self.crawl.fail_job(job)
            self.drain_jobs()
            self.crawl.restart_crawl()
        else:
            self.crawl.finish_job(job, "failed")

    @rule(seed=st.sampled_from(URLS))
    def add_seed(self, seed):
        self.crawl.send_message("seeds", seed)

    @rule(kind=st.sampled_from(["pause", "resume", "resume", "stop"]))
    def send_control_message(self, kind):
        lease_count = len(self.crawl.get_pending_jobs(jobs.FetchJob))
        self.crawl.send_message(kind)
        assert kind == "resume" or len(self.crawl.get_pending_jobs(jobs.FetchJob)) == lease_count

    @rule()
    def reload_checkpoint(self):
        self.drain_jobs()
        expected = self.take_snapshot()
        self.crawl.reload_checkpoint(self.crawl.engine.control)
        self.crawl.engine.is_draining = True
        assert self.take_snapshot() == expected
        self.crawl.engine.is_draining = False
        self.crawl.schedule_jobs()

    def take_snapshot(self):
        state = self.crawl.state
        return (
            self.crawl.progress,
            build_evidence(state.tracker),
            normalize_checkpoint(state.encode_checkpoint()),
        )

    def drain_jobs(self):
        self.crawl.engine.is_draining = True
        while self.crawl.pending_jobs:
            self.finish_jobs([0])

    @invariant()
    def check_page_and_concurrency_limits(self):
        crawl, plan = self.crawl, self.crawl.state.plan
        leased_urls = [entry.url for job in crawl.get_pending_jobs(jobs.FetchJob) for entry in job.entries]
        requested_urls = {*crawl.fetched_urls, *leased_urls}
        assert len(crawl.get_pending_jobs(*MODEL_JOB_TYPES)) <= 4
        assert len(leased_urls) == len(set(leased_urls)) <= plan.concurrency
        assert len(requested_urls) <= plan.max_pages
        assert max(Counter(map(get_site, requested_urls)).values()) <= (plan.max_pages_per_site or 99)

    @invariant()
    def check_no_duplicate_work(self):
        crawl = self.crawl
        for url, fetch_count in Counter(crawl.fetched_urls).items():
            assert fetch_count <= (2 if crawl.web[url].fails else 1)
        assert set(crawl.extraction_counts.values()) <= {1}
        # A verdict that arrives after a stop or an error is discarded, and the next start requests it again.
        may_repeat_judgment = crawl.engine.control.stopped or crawl.start_count > 1
        assert len(crawl.judgments) == len(set(crawl.judgments)) or may_repeat_judgment
        judged_keys = [(job.partition, job.objective) for job in crawl.get_pending_jobs(jobs.JudgeJob)]
        rated_urls = [link.url for job in crawl.get_pending_jobs(jobs.RateLinksJob) for link in job.urls]
        assert len(judged_keys) == len(set(judged_keys)) and len(rated_urls) == len(set(rated_urls))

    @invariant()
    def check_item_counts_match_store(self):
        item_counts = {
            name: objective["items"] for name, objective in self.crawl.progress["objectives"].items()
        }
        assert item_counts == {name: self.crawl.stored_record_counts[name] for name in item_counts}

    def check_verdicts_match_current_evidence(self):
        for site, objective_states in self.crawl.state.tracker.states.items():
            for name, objective_state in objective_states.items():
                if objective_state.stop_reason == "met" and (site, name) not in self.met_objectives:
                    assert is_objective_met(objective_state.evidence.records.values())
                    self.met_objectives.add((site, name))

    def teardown(self):
        if (crawl := self.crawl) is None:
            return
        self.drain_jobs()
        crawl.max_model_calls = None
        crawl.restart_crawl()
        progress = crawl.run_jobs()
        assert progress["ended_by"] in ("objectives", "exhausted", "max_pages")
        self.check_page_and_concurrency_limits()
        self.check_no_duplicate_work()
        self.check_item_counts_match_store()
        successful_urls = {url for url in crawl.fetched_urls if not crawl.web[url].fails}
        assert progress["pages"]["fetched"] == len(successful_urls)
        assert not list(crawl.state.tracker.iter_pending_judgments())
        if not any("stall_after" in objective for objective in crawl.spec["objectives"]):
            self.check_no_lost_work(successful_urls, is_exhausted=progress["ended_by"] == "exhausted")

    def check_no_lost_work(self, successful_urls, is_exhausted):
        crawl, tracker = self.crawl, self.crawl.state.tracker
        for url in successful_urls:
            assert all(
                crawl.extraction_counts[url, name] for name in tracker.get_active_objectives(get_site(url))
            )
            for link in crawl.web[url].links if is_exhausted else ():
                active_names = tracker.get_active_objectives(get_site(link))
                if any(crawl.web[link].rating[name] >= 50 for name in active_names):
                    assert link in crawl.fetched_urls


TestEngineInvariants = EngineStateMachine.TestCase
TestEngineInvariants.settings = settings(settings.default, max_examples=100, stateful_step_count=20)
