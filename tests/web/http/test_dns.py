import asyncio
import threading

from tests.support.dns import install_dns_table
from tests.support.fetchers import expect_fetch_error
from trailhound.runtime.loop import run_async
from trailhound.spec import FetchSpec
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.address_guard import AddressGuard


def test_hanging_lookups_do_not_delay_other_hosts(monkeypatch, serve):
    site, release = serve({"/": "x"}), threading.Event()
    hanging_hosts = [f"hanging{index}.test" for index in range(48)]
    install_dns_table(monkeypatch, {"healthy.test": "127.0.0.1", **dict.fromkeys(hanging_hosts, release)})

    async def fetch_all():
        fetcher = Fetcher(FetchSpec(), AddressGuard(["127.0.0.1"]))
        tasks = [
            asyncio.create_task(expect_fetch_error(fetcher.get(f"http://{host}/"))) for host in hanging_hosts
        ]
        await asyncio.sleep(0.05)
        assert (await fetcher.get(site.make_url().replace("127.0.0.1", "healthy.test"))).body == b"x"
        assert not any(task.done() for task in tasks)
        release.set()
        assert {error.cause for error in await asyncio.gather(*tasks)} == {"dns"}
        await fetcher.aclose()

    run_async(fetch_all())


async def test_lookup_timeout_is_a_dns_error(monkeypatch):
    release = threading.Event()
    install_dns_table(monkeypatch, {"slow.test": release})
    fetcher = Fetcher(FetchSpec(timeout=0.1), AddressGuard())
    error = await expect_fetch_error(fetcher.get("http://slow.test/"))
    release.set()
    await fetcher.aclose()
    assert (error.cause, error.retryable) == ("dns", True)
