"""Fairness under `per_site`, in a crawl of 20 sites of which one is very large and one always fails."""

from tests.engine.simulation import CrawlSimulation, FakePage, make_objective, make_url
from trailhound.engine.jobs import FetchJob
from trailhound.urls import get_site

VENDORS = [f"vendor{number}" for number in range(18)]


def make_vendor_crawl(**spec):
    web = {
        make_url(0, "huge"): FakePage([make_url(n, "huge") for n in range(1, 3000)]),
        make_url(0, "dead"): FakePage(fails=True),
    }
    for vendor in VENDORS:
        web[make_url(0, vendor)] = FakePage([make_url(1, vendor)])
        web[make_url(1, vendor)] = FakePage([make_url(2, vendor)])
        web[make_url(2, vendor)] = FakePage([make_url(3, vendor)], ["yes"])
    seeds = [make_url(0, site) for site in ("huge", "dead", *VENDORS)]
    objective = make_objective(done_when="yes", rating_batch_size=16)
    return CrawlSimulation(web, objective, seeds=seeds, per_site=True, **spec)


def get_met_vendors(progress):
    sites = progress["objectives"]["o"]["sites"]
    return [vendor for vendor in VENDORS if sites[get_site(make_url(0, vendor))]["stop_reason"] == "met"]


def test_model_budget_is_not_monopolized_by_large_site():
    crawl = make_vendor_crawl()
    crawl.max_model_calls = 180
    progress = crawl.run_jobs()
    assert (progress["ended_by"], get_met_vendors(progress)) == ("budget", VENDORS)
    assert progress["objectives"]["o"]["stop_reason"] is None


def test_max_pages_reserves_share_for_slow_site_and_gives_remainder_to_large_site():
    crawl = make_vendor_crawl(limits={"max_pages": 120})
    slow_url = make_url(1, VENDORS[0])
    crawl.run_jobs(
        is_blocked=lambda job: isinstance(job, FetchJob) and slow_url in [entry.url for entry in job.entries]
    )
    assert 100 < len(set(crawl.fetched_urls)) < 120
    progress = crawl.run_jobs()
    assert (progress["ended_by"], get_met_vendors(progress)) == ("max_pages", VENDORS)
    assert len(set(crawl.fetched_urls)) == 120
