"""Crawls with `fetch.login`, on a real Temporal server."""

import os
from pathlib import Path

import pytest

import trailhound
from tests.support.browser import make_json
from tests.support.login_site import LoginSite
from tests.support.site import MockResponse, make_page, make_redirect
from trailhound.errors import CrawlFailedError, LoginError
from trailhound.pipeline.preview import preview_page
from trailhound.spec import Seed, parse_spec


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("trailhound.pipeline.login_store.SCRYPT_COST", 2)
    with LoginSite() as site:
        site.set_secret(monkeypatch)
        yield site


def get_titles(records):
    return sorted(record.data["title"] for record in records)


async def preview_path(site, path="/invoices/1", spec=None):
    spec = parse_spec(spec or site.make_spec())
    return await preview_page(spec, Seed(url=site.make_url(path)), trailhound.Registry())


async def test_session_is_reused_by_next_start_and_is_never_stored_in_plain_text(crawls, site):
    crawl = await crawls.start(site.make_spec())
    await crawl.result()
    assert get_titles(crawl.records()) == site.expected_titles
    history = await crawls.client.get_workflow_handle(crawl.id).fetch_history()
    _, records = await crawls.run({**site.make_spec(), "seeds": [site.make_url("/invoices/77")]})

    assert "Invoice 77" in get_titles(records)
    assert site.submission_count == 1
    assert "/leave" not in site.pages
    files = [path for path in Path(os.environ["TRAILHOUND_HOME"]).rglob("*") if path.is_file()]
    data = b"".join([*map(Path.read_bytes, files), *(event.SerializeToString() for event in history.events)])
    assert b"Total of order" in data
    assert site.session_ids[0].encode() not in data
    assert b"horse" not in data


@pytest.mark.parametrize("denial", ["redirect", "form", "public", 403])
async def test_expired_session_is_renewed_once_for_concurrent_requests(crawls, site, denial):
    site.denial, site.page_count, site.session_request_limit = denial, 20, 10
    result, records = await crawls.run(site.make_spec(per_host=8))
    assert get_titles(records) == site.expected_titles
    assert result["pages"]["failed"] == 0
    assert site.submission_count == 3


@pytest.mark.parametrize("denial", ["form", 403])
async def test_forbidden_pages_cause_no_login(crawls, site, denial):
    site.denial, site.extra_links = denial, [f"/admin/{index}" for index in range(5)]
    site.navigation = []
    spec = {**site.make_spec(), "frontier": {"retry": {"count": 0}}}
    _, records = await crawls.run(spec)
    assert get_titles(records) == site.expected_titles
    assert site.submission_count == 1


async def test_wrong_password_is_submitted_once_and_crawl_resumes(crawls, site, monkeypatch):
    site.set_secret(monkeypatch, "wrong-password")
    spec = {**site.make_spec(), "seeds": [site.make_url(f"/invoices/{index}") for index in range(6)]}
    with pytest.raises(CrawlFailedError, match=r"was refused.*TRAILHOUND_SECRET_SHOP") as error:
        await crawls.run(spec)
    assert "wrong-password" not in str(error.value)
    assert site.submission_count == 1

    site.set_secret(monkeypatch)
    _, records = await crawls.run(spec)
    assert len(records) == 6


async def test_password_change_during_crawl_fails_it_once_and_loses_no_page(crawls, site, monkeypatch):
    site.session_request_limit = 5

    def change_password(request):
        site.password = "a-new-password"
        return site.routes["*"](request)

    site.routes["/invoices/0"] = change_password
    with pytest.raises(CrawlFailedError, match="was refused"):
        await crawls.run(site.make_spec())
    assert site.submission_count == 2

    site.set_secret(monkeypatch, site.password)
    _, records = await crawls.run(site.make_spec())
    assert get_titles(records) == site.expected_titles


async def test_login_outage_during_renewal_loses_no_page(crawls, site, monkeypatch):
    monkeypatch.setattr("trailhound.pipeline.login_store.INITIAL_BACKOFF_SECONDS", 0.05)
    site.session_request_limit = 5

    def submit_form(request):
        is_down = request.method == "POST" and 2 <= site.submission_count <= 5
        return MockResponse("Down", status=500) if is_down else site.routes["*"](request)

    site.routes["/login"] = submit_form
    result, records = await crawls.run({**site.make_spec(), "frontier": {"retry": {"initial": 0.05}}})
    assert get_titles(records) == site.expected_titles
    assert result["ended_by"] == "exhausted"


async def test_examples_are_learned_from_signed_in_pages(crawls, site):
    example = {"url": site.make_url("/invoices/1"), "data": {"title": "Invoice 1"}}
    objective = {"goal": "invoices", "fields": {"title": "title"}, "examples": [example]}
    _, records = await crawls.run(
        {**site.make_spec(), "objectives": [objective], "model": None, "follow": "all"}
    )
    assert "Invoice 5" in get_titles(records)
    assert site.submission_count == 1


@pytest.mark.parametrize(
    "refusal",
    [
        MockResponse("No", status=401),
        make_redirect("/login?error=1"),
        MockResponse(make_page("Sorry", body="<p>Invalid username or password.</p>")),
        MockResponse('{"ok": false}', headers={"Content-Type": "application/json"}),
    ],
)
async def test_every_kind_of_refusal_costs_one_submission(site, refusal):
    site.password, site.refusal = "another", refusal
    with pytest.raises(LoginError, match="was refused"):
        await preview_path(site)
    assert site.submission_count == 1


@pytest.mark.parametrize("route", ["action", 307, 308])
async def test_password_is_not_sent_to_unbound_origin(site, serve, monkeypatch, route):
    other_site = serve()
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", "127.0.0.1")
    if route == "action":
        site.form_action = other_site.make_url("/login")
    else:
        site.submission_override = make_redirect(other_site.make_url("/login"), route)
    with pytest.raises(LoginError, match=f"to {other_site.origin}.*TRAILHOUND_SECRET_SHOP_ORIGINS"):
        await preview_path(site)
    assert other_site.log == []


async def test_session_is_not_sent_to_other_port(crawls, site, serve):
    other_site = serve({"/": make_page("Other")})
    await crawls.run({**site.make_spec(), "seeds": [site.make_url(), other_site.make_url()]})
    assert other_site.pages == ["/"]
    assert not any("cookie" in request.headers for request in other_site.log)


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ('<form><input name="user"><input type="password" name="password"></form>', "never put in a URL"),
        ('<form method="post"><input name="email"><input type="password" name="pw"></form>', "'email', 'pw'"),
        (
            '<form method="post" action="/newsletter"><input name="user"></form>',
            "has no form with a password",
        ),
        (MockResponse("Not found", status=404), "404"),
    ],
)
async def test_unusable_form_is_not_submitted(site, page, message):
    site.routes["/login"] = page
    with pytest.raises(LoginError, match=message):
        await preview_path(site)
    assert site.pages == ["/login"]


async def test_maintenance_message_in_place_of_the_form_is_retried(site):
    pages = ["<p>We are down for maintenance.</p>"]

    def respond_once(request):
        del site.routes["/login"]
        return pages.pop()

    site.routes["/login"] = respond_once
    await preview_path(site)
    assert (pages, site.submission_count) == ([], 1)


async def test_user_name_and_password_on_separate_pages(site):
    first_step = '<form method="post" action="/identify"><input name="user"><button>Sign in</button></form>'
    site.routes |= {"/start": first_step, "/identify": make_redirect("/login")}
    spec = site.make_spec()
    spec["fetch"]["login"]["url"] = site.make_url("/start")
    preview = await preview_path(site, spec=spec)
    assert get_titles(preview.objectives["pages"].records) == ["Invoice 1"]
    assert next(request.body for request in site.log if request.path == "/identify") == b"user=ada"


async def test_unrecognized_sign_out_link_loses_no_page(crawls, site):
    def end_session(request):
        site.expire_session()
        return make_redirect("/login")

    site.routes["/k7"], site.extra_links = end_session, ["/k7"]
    site.navigation = []
    result, records = await crawls.run(site.make_spec())
    assert get_titles(records) == site.expected_titles
    assert result["causes"] == {"ends_session": 1}
    assert site.submission_count <= 5


async def test_session_is_renewed_when_data_request_of_rendered_page_is_denied(crawls, site):
    script = "fetch('/invoices/%d').then(r => r.ok ? r.text() : '').then(text => root.innerHTML = text)"
    for index in range(3):
        site.routes[f"/app/{index}"] = f'<body><div id="root"></div><script>{script % index}</script></body>'
    site.denial, site.session_request_limit = 401, 3
    spec = {**site.make_spec(render="auto", per_host=1), "follow": "none"}
    _, records = await crawls.run({**spec, "seeds": [site.make_url(f"/app/{index}") for index in range(3)]})
    assert get_titles(records) == ["Invoice 0", "Invoice 1", "Invoice 2"]
    assert site.submission_count == 2


async def test_session_is_renewed_within_cursor_chain_and_form_is_requested_as_html(crawls, site):
    route_request = site.routes["*"]

    def serve_api(request):
        if getattr(response := route_request(request), "status", 200) != 200:
            return response
        number = int(request.path.partition("cursor=c")[2] or 0)
        return make_json({"items": [{"id": number}], "next_cursor": f"c{number + 1}" if number < 5 else None})

    site.routes["*"] = lambda request: (serve_api if "/api" in request.path else route_request)(request)
    site.denial, site.session_request_limit = 401, 5
    selectors = {"each": "$.items[*]", "fields": {"id": "id"}, "next": "$.next_cursor"}
    objectives = [{"goal": "list the orders", "selectors": selectors}]
    spec = {**site.make_spec(), "seeds": [site.make_url("/api")], "objectives": objectives, "follow": "none"}
    _, records = await crawls.run(spec)
    assert [record.data["id"] for record in records] == list(range(6))
    assert site.submission_count == 2
    assert {request.headers["accept"][:9] for request in site.log if request.path == "/login"} == {
        "text/html"
    }
