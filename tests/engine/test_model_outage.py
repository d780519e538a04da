"""Outages of the model, in virtual time."""

import pytest

from tests.engine.simulation import MODEL_JOB_TYPES, CrawlSimulation, FakePage, make_url

PAGE_COUNT = 12


class ModelOutageSimulation(CrawlSimulation):
    """A crawl whose model fails with `cause` from its call `first_failed_call` until `end_time`."""

    def __init__(self, cause, first_failed_call, end_time):
        self.cause, self.first_failed_call, self.end_time = cause, first_failed_call, end_time
        self.has_response = False
        urls = [make_url(number) for number in range(PAGE_COUNT)]
        super().__init__({url: FakePage(links=urls, records=["word"]) for url in urls})

    def _execute_job(self, job, failure_kind):
        if not isinstance(job, MODEL_JOB_TYPES):
            return super()._execute_job(job, failure_kind)
        is_failing = self.model_call_count >= self.first_failed_call and self.now < self.end_time
        result = super()._execute_job(job, "failed" if is_failing else None)
        self.has_response |= not is_failing
        result.usage.has_response = self.has_response
        if is_failing:
            result.failure_cause, result.error = self.cause, "no connection"
        return result


def assert_complete(crawl):
    progress = crawl.run_jobs()
    assert (progress["ended_by"], progress["objectives"]["o"]["items"]) == ("exhausted", PAGE_COUNT)
    assert set(crawl.extraction_counts.values()) == {1}


@pytest.mark.parametrize("cause", ["unreachable", "rate_limit", "overloaded", "outage", "timeout"])
def test_model_outage_is_waited_out(cause):
    crawl = ModelOutageSimulation(cause, first_failed_call=4, end_time=500)
    assert_complete(crawl)
    assert crawl.model_call_count < 50


def test_model_outage_times_out_and_a_new_start_continues():
    crawl = ModelOutageSimulation("unreachable", first_failed_call=4, end_time=700)
    progress = crawl.run_jobs()
    assert (progress["ended_by"], progress["waits"][0]["host"]) == ("incomplete", None)
    assert 600 <= crawl.now < 601
    crawl.restart_crawl()
    assert_complete(crawl)


@pytest.mark.parametrize("cause", ["unreachable", "outage"])
def test_model_that_never_responded_fails_the_crawl_resumably(cause):
    crawl = ModelOutageSimulation(cause, first_failed_call=0, end_time=100)
    assert "never responded" in crawl.run_jobs()["error"]
    assert crawl.now < 5
    crawl.end_time = 0
    crawl.restart_crawl()
    assert_complete(crawl)
