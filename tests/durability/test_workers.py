"""Worker processes that share a crawl through Temporal and PostgreSQL."""

import asyncio
import contextlib
import itertools
import signal
import threading

import pytest

import trailhound
from tests.support.command import BackgroundCommand
from tests.support.crawls import wait_until
from tests.support.login_site import LoginSite
from tests.support.tree import RequestGate, count_titles, count_tree_paths, make_tree_route, make_tree_spec
from trailhound.store.database import Store


class WorkerCluster:
    """Starts worker processes that share one task queue and one PostgreSQL store."""

    def __init__(self, crawls, store_url, stack):
        self._crawls, self._store_url, self._stack = crawls, store_url, stack
        crawls.store = Store(store_url)

    async def start_workers(self, count, sites):
        """Start `count` workers that may connect to `sites`, and return them once they are polling."""
        environment = {
            "TEMPORAL_ADDRESS": self._crawls.address,
            "TEMPORAL_TASK_QUEUE": self._crawls.queue,
            "TRAILHOUND_STORE": self._store_url,
            "TRAILHOUND_ALLOW_PRIVATE": ",".join(site.origin.removeprefix("http://") for site in sites),
        }
        workers = [
            self._stack.enter_context(BackgroundCommand("worker", env=environment)) for _ in range(count)
        ]
        await wait_until(lambda: all("Polling" in worker.stderr for worker in workers))
        return workers

    async def start_crawl(self, spec):
        crawls = self._crawls
        return await trailhound.start(
            spec, id=crawls.make_crawl_id(), client=crawls.client, queue=crawls.queue, store=crawls.store
        )

    async def get_fetching_pids(self):
        """Return the process ids of the workers that are running a fetch activity."""
        description = await self._crawls.client.get_workflow_handle(self._crawls.make_crawl_id()).describe()
        pending = description.raw_description.pending_activities
        fetch_activities = [
            activity for activity in pending if activity.activity_type.name == "trailhound.fetch"
        ]
        return {
            int(activity.last_worker_identity.partition("@")[0])
            for activity in fetch_activities
            if activity.last_worker_identity
        }


@pytest.fixture
def cluster(crawls, postgres):
    with contextlib.ExitStack() as stack:
        yield WorkerCluster(crawls, postgres.create_database(), stack)


async def test_workers_respect_host_limits_when_one_is_killed(cluster, serve):
    gate = RequestGate(make_tree_route(150, branches=12), limit=100)
    gated_sites = [serve({"*": gate}, host=f"127.0.0.{number}", latency=0.02) for number in (2, 3)]
    delayed_site = serve(
        {"*": make_tree_route(12), "/robots.txt": "User-agent: *\nCrawl-delay: 0.2"}, host="127.0.0.4"
    )
    sites = dict(zip("abc", [*gated_sites, delayed_site], strict=True))
    workers = await cluster.start_workers(3, sites.values())
    seeds = [site.make_url(f"/{directory}/0") for directory, site in sites.items()]
    crawl = await cluster.start_crawl(make_tree_spec(delayed_site, seeds=seeds, fetch={"per_host": 3}))

    await wait_until(gate.is_blocking)
    target_pid = min(await wait_until(cluster.get_fetching_pids))
    next(worker for worker in workers if worker.process.pid == target_pid).kill()
    gate.allow()

    assert (await crawl.result())["pages"] == {"fetched": 312, "failed": 0, "skipped": 0, "queued": 0}
    assert count_titles(crawl.records()) == count_tree_paths(150, *"ab") + count_tree_paths(12, "c")
    assert [site.get_peak_concurrency() for site in sites.values()] == [3, 3, 1]
    start_times = [request.started_at for request in delayed_site.log if request.path.startswith("/c/")]
    assert min(later - earlier for earlier, later in itertools.pairwise(start_times)) >= 0.2


async def test_worker_drains_on_sigterm_without_refetching(cluster, serve):
    gate = RequestGate(make_tree_route(200, branches=12), limit=50)
    site = serve({"*": gate})
    (worker,) = await cluster.start_workers(1, [site])
    crawl = await cluster.start_crawl(make_tree_spec(site))
    await wait_until(gate.is_blocking)
    worker.process.send_signal(signal.SIGTERM)
    await wait_until(lambda: "Finishing the work in flight" in worker.stderr)
    gate.allow()
    assert await asyncio.to_thread(worker.wait) == 0
    assert count_titles(crawl.records()) == site.hits < count_tree_paths(200)

    await cluster.start_workers(1, [site])
    await crawl.result()
    assert count_titles(crawl.records()) == site.hits == count_tree_paths(200)


async def test_workers_share_one_session_when_one_is_killed_while_signing_in(cluster, monkeypatch):
    """The site allows one session for the user, so a login by each worker would end the other's session."""
    is_renewing, is_killed = threading.Event(), threading.Event()
    with LoginSite(page_count=40, session_request_limit=25, latency=0.02) as site:

        def block_first_renewal(request):
            if site.session_ids and not is_renewing.is_set():
                is_renewing.set()
                is_killed.wait(120)
                return None
            return site.routes["*"](request)

        site.routes["/login"] = block_first_renewal
        site.set_secret(monkeypatch)
        (first_worker,) = await cluster.start_workers(1, [site])
        crawl = await cluster.start_crawl(site.make_spec())
        await wait_until(is_renewing.is_set)
        first_worker.kill()
        is_killed.set()
        workers = await cluster.start_workers(2, [site])
        await crawl.result()

    assert sorted(record.data["title"] for record in crawl.records()) == site.expected_titles
    assert site.submission_count == len(site.session_ids) <= 3
    logs = "".join(worker.stderr for worker in [first_worker, *workers])
    assert not any(secret in logs for secret in [site.password, *site.session_ids])
