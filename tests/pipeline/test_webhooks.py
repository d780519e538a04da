"""Deliveries of `notify.webhook` to a real receiver, on a real Temporal server."""

import base64
import json
import threading

import pytest
from standardwebhooks import Webhook

import trailhound
from tests.support.command import BackgroundCommand, run_trailhound
from tests.support.crawls import wait_until
from tests.support.histories import fetch_histories
from tests.support.monitored_shop import MonitoredShop, make_spec
from tests.support.site import MockResponse, MockSite, make_page, make_redirect
from trailhound.errors import ConfigurationError, CrawlFailedError, InputError
from trailhound.pipeline.webhooks.events import MAX_CHANGES_BYTES
from trailhound.report.progress_messages import describe_omissions
from trailhound.spec import parse_spec

SIGNING_KEY = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(MockSite):
    """Answers with each of `responses` once, and then with `default_response`."""

    def __init__(self):
        super().__init__({"*": self._receive_event}, host="127.0.0.9")
        self.responses = []
        self.default_response = MockResponse(status=200)
        self.events = []
        """The bodies that were accepted."""
        self.notify = {"webhook": self.make_url("/hook?utm_source=a")}

    def get_types(self):
        return [event["type"] for event in self.events]

    def get_changes(self):
        return [change for event in self.events for change in event["data"].get("changes", [])]

    def get_ids(self):
        return [request.headers["webhook-id"] for request in self.log]

    def _receive_event(self, request):
        response = self.responses.pop(0) if self.responses else self.default_response
        if response and response.status == 200:
            self.events.append(json.loads(request.body))
        return response


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr("trailhound.pipeline.webhooks.delivery.INITIAL_BACKOFF_SECONDS", 0.001)
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", "127.0.0.9")
    with Receiver() as receiver:
        yield receiver


async def check_crawl(crawls, crawl):
    return await trailhound.check(crawl.id, client=crawls.client, queue=crawls.queue, store=crawls.store)


async def test_end_event_is_signed_and_retried_under_one_id(crawls, serve, receiver, monkeypatch):
    monkeypatch.setenv("TRAILHOUND_SECRET_HOOK", receiver.make_url("/token-in-path"))
    monkeypatch.setenv("TRAILHOUND_SECRET_KEY", SIGNING_KEY)
    receiver.responses = [MockResponse(status=500), None]
    notify = {"webhook": {"secret": "HOOK"}, "signing_secret": {"secret": "KEY"}}
    site = serve({"/": make_page("Home")})
    spec = {"seeds": [site.make_url()], "fetch": {"headers": {"X-Shop": "1"}}, "notify": notify}
    result, _ = await crawls.run(spec)

    assert len(receiver.log) == 3
    assert receiver.get_types() == ["crawl.finished"]
    for request in receiver.log:
        assert Webhook(SIGNING_KEY).verify(request.body, request.headers) == receiver.events[0]
        assert request.headers["webhook-id"] == receiver.events[0]["id"]
        assert "x-shop" not in request.headers
    assert receiver.events[0]["data"]["pages"] == result["pages"]
    assert not {"undelivered_events", "is_notifying"} & result.keys()
    (history,) = await fetch_histories(crawls.client, crawls.make_crawl_id())
    assert not any(b"token-in-path" in event.SerializeToString() for event in history.events)


async def test_undelivered_event_is_named_and_sent_by_next_start(crawls, serve, receiver):
    receiver.default_response = MockResponse(status=503)
    spec = {"seeds": [serve({"/": make_page("Home")}).make_url()], "notify": receiver.notify}
    result, records = await crawls.run(spec)
    (event_id,) = set(receiver.get_ids())
    assert (result["state"], len(records)) == ("finished", 1)
    assert any(event_id in line and "503" in line for line in describe_omissions(result))

    receiver.default_response = MockResponse(status=200)
    result, _ = await crawls.run(spec)
    assert {event["id"] for event in receiver.events} == {event_id}
    assert "undelivered_events" not in result
    assert set(receiver.pages) == {"/hook?utm_source=a"}


async def test_redirect_is_not_followed(crawls, serve, receiver):
    site = serve({"/": make_page("Home")})
    receiver.default_response = make_redirect(site.make_url("/elsewhere"), 307)
    result, _ = await crawls.run({"seeds": [site.make_url()], "notify": receiver.notify})
    assert "redirects are not followed" in result["undelivered_events"]["reason"]
    assert site.pages == ["/"]


async def test_address_guard_applies_to_receiver(crawls, serve, receiver, monkeypatch):
    monkeypatch.delenv("TRAILHOUND_ALLOW_PRIVATE")
    result, _ = await crawls.run({"seeds": [serve({"/": "Home"}).make_url()], "notify": receiver.notify})
    assert "TRAILHOUND_ALLOW_PRIVATE" in result["undelivered_events"]["reason"]
    assert receiver.log == []


async def test_failed_and_incomplete_crawls_are_reported(crawls, serve, receiver):
    with pytest.raises(CrawlFailedError):
        await crawls.run({"seeds": [serve().make_url()], "notify": receiver.notify}, "failed")
    site = serve({"*": MockResponse(status=502)})

    def serve_once(request):
        del site.routes["/"]
        return make_page("Home", "/a")

    site.routes["/"] = serve_once
    frontier = {"retry": {"count": 0, "outage_timeout": 0.01}}
    await crawls.run({"seeds": [site.make_url()], "frontier": frontier, "notify": receiver.notify})
    assert receiver.get_types() == ["crawl.failed", "crawl.incomplete"]
    assert "404" in receiver.events[0]["data"]["error"]


async def test_check_delivers_exactly_its_changes(crawls, serve, receiver):
    shop = MonitoredShop()
    crawl = await crawls.start(make_spec(serve({"*": shop.respond}).make_url(), notify=receiver.notify))
    await crawl.result()
    await check_crawl(crawls, crawl)
    assert receiver.get_types() == ["crawl.finished"]

    shop.products["/item/2"]["price"] = "$1.00"
    receiver.responses = [MockResponse(status=410)]
    await check_crawl(crawls, crawl)
    assert crawl.stored.load_progress()["undelivered_events"]["count"] == 2
    shop.fault = "maintenance"
    await check_crawl(crawls, crawl)
    assert receiver.get_types()[1:] == ["records.changed", "check.finished", "check.incomplete"]
    (change,) = receiver.get_changes()
    assert (change["change"], change["old"]["price"], change["new"]["price"]) == ("changed", "$2.50", "$1.00")
    assert {event["data"]["crawl"] for event in receiver.events} == {crawl.id}
    assert "undelivered_events" not in crawl.stored.load_progress()


async def test_revisit_changes_are_delivered_in_bounded_bodies_while_crawl_runs(crawls, serve, receiver):
    sizes = {"/a": 20_000, "/b": 20_000, "/c": 70_000}

    def set_pages(word):
        site.routes |= {path: make_page(path, body=f"{word} " * (size // 4)) for path, size in sizes.items()}

    site = serve()
    set_pages("old")
    seeds = [site.make_url(path) for path in sizes]
    spec = {"seeds": seeds, "frontier": {"revisit": {"default": 0.3}}, "notify": receiver.notify}
    crawl = await crawls.start(spec)
    await wait_until(lambda: all(site.hits[path] > 1 for path in sizes))
    set_pages("new")
    await wait_until(lambda: len(receiver.get_changes()) == 3)
    await crawl.stop()
    await crawl.result()

    changes = {change["url"]: change for change in receiver.get_changes()}
    assert [changes[url].get("values_omitted", False) for url in seeds] == [False, False, True]
    assert max(len(request.body) for request in receiver.log) < MAX_CHANGES_BYTES + 1000
    assert receiver.get_types()[-1] == "crawl.finished"


async def test_signing_secret_must_be_webhook_key(crawls, serve, receiver, monkeypatch):
    monkeypatch.setenv("TRAILHOUND_SECRET_KEY", "cGFzc3dvcmQ=")
    site = serve()
    notify = {**receiver.notify, "signing_secret": {"secret": "KEY"}}
    with pytest.raises(ConfigurationError, match=r"TRAILHOUND_SECRET_KEY.*whsec_"):
        await crawls.run({"seeds": [site.make_url()], "notify": notify})
    assert site.log == []


@pytest.mark.parametrize(
    "notify",
    [
        {"webhook": "hunter2"},
        {"webhook": "https://ada:hunter2@example.com/"},
        {"webhook": "https://example.com/", "signing_secret": "whsec_hunter2"},
    ],
)
def test_invalid_notify_section_is_refused_without_quoting_it(notify):
    with pytest.raises(InputError, match=r"^notify\.") as error:
        parse_spec({"seeds": ["https://example.com/"], "notify": notify})
    assert "hunter2" not in str(error.value)


def test_same_command_repeats_event_after_kill_during_delivery(serve, receiver, tmp_path):
    is_killed = threading.Event()
    receive_event = receiver.routes["*"]
    receiver.routes["*"] = lambda request: receive_event(request) if is_killed.wait(120) else None
    spec_path = tmp_path / "spec.json"
    site = serve({"/": make_page("Home")})
    spec_path.write_text(json.dumps({"seeds": [site.make_url()], "notify": receiver.notify}))
    with BackgroundCommand("crawl", "--spec", spec_path) as command:
        command.wait_until(lambda: receiver.log)
    is_killed.set()
    run_trailhound("crawl", "--spec", spec_path)

    assert len(receiver.log) >= 2
    assert len({(request.headers["webhook-id"], request.body) for request in receiver.log}) == 1
    assert site.pages == ["/"]


def test_failed_crawl_names_undelivered_event(serve, receiver, tmp_path):
    receiver.default_response = MockResponse(status=410)
    spec_path = tmp_path / "spec.json"
    spec_path.write_text(json.dumps({"seeds": [serve().make_url()], "notify": receiver.notify}))
    result = run_trailhound("crawl", "--spec", spec_path, expected_status=1)
    assert f"crawl.failed {receiver.get_ids()[0]}" in result.stderr
