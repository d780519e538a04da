from tests.support.crash_trial import FAILURE_METRICS, run_crash_trials


async def test_crawl_keeps_same_records_after_worker_and_server_kills():
    totals = await run_crash_trials(kill_count=3, crawl_count=1, random_seed=1)
    assert totals["records"] == 84
    assert {metric: totals[metric] for metric in FAILURE_METRICS} == dict.fromkeys(FAILURE_METRICS, 0)
