"""Unusual encodings and bodies, rendering, private addresses and secrets."""

import codecs
import gzip
import logging
import os
from pathlib import Path

import pytest

from tests.support.documents import make_pdf
from tests.support.site import MockResponse, make_page, make_redirect

TABLE_HTML = (
    "<table><tr><th>Plan<th>Monthly<th>Yearly<tr><th>Basic<td colspan=2>Free<tr><th>Team<td>$9<td>$90</table>"
)
APP_SHELL_HTML = "<html><body><div id=app></div><script src=/app.js></script></body></html>"
APP_SCRIPT = """
const name = location.hash.slice(2) || "home";
app.innerHTML = `<h1>View ${name}</h1><p>Drawn by a script.</p><a href="#/a">A</a><a href="#/b">B</a>`;
"""
SECRET = "s3cr3t-4f9a81c07d2e"


def make_response(body, content_type="text/html", **headers):
    return MockResponse(body, headers={"Content-Type": content_type, **headers})


def make_streaming_route(headers, chunks):
    """Return a route that writes the raw `headers` and each item of `chunks()`, then disconnects."""

    def write_response(request):
        request.handler.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{headers}\r\n".encode())
        for chunk in chunks():
            request.handler.wfile.write(chunk)

    return write_response


async def test_download_decodes_unusual_pages_and_rejects_unreadable_ones(crawls, serve):
    truncated_routes = iter([make_streaming_route("Content-Length: 500\r\n", lambda: [b"<p>The first half"])])
    readable = {
        "/bom": (
            make_response(codecs.BOM_UTF8 + "<p>Привет".encode(), "text/html; charset=windows-1251"),
            "Привет",
        ),
        "/late": (make_response(f"<!--{'x' * 2000}--><p>Grüße aus Köln"), "Grüße aus Köln"),
        "/xml": (
            make_response('<?xml version="1.0" encoding="utf-8"?><html><p>Crème</p></html>'),
            "Crème",
        ),
        "/japanese": (
            make_response('<meta charset="Shift_JIS"><p>料金プラン'.encode("shift_jis")),
            "料金プラン",
        ),
        "/report": (make_response(make_pdf("Annual figures", link="/from-pdf")), "Annual figures"),
        "/plain": (make_response("<p>As it is", **{"Content-Encoding": "none"}), "As it is"),
        "/table": (TABLE_HTML, "| Basic | Free | Free |"),
        "/large": (f"<p>{'word ' * 1_250_000}</p><p>The end", "The end"),
        "/deep": ("<div>" * 1000 + "The bottom", "The bottom"),
        "/short": (
            lambda request: next(truncated_routes, lambda _: "<p>Both halves")(request),
            "Both halves",
        ),
    }
    unreadable = {
        "/challenge": "<title>Just a moment...</title><p>Checking your browser before accessing it.</p>",
        "/shell": APP_SHELL_HTML,
        "/endless": make_streaming_route("", lambda: iter(lambda: b"x" * 2**20, None)),
        "/bomb": make_response(
            gzip.compress(gzip.compress(bytes(2**26), 1)), **{"Content-Encoding": "gzip, gzip"}
        ),
        "/photo": make_response(b"\x89PNG", "image/png"),
    }
    routes = {path: route for path, (route, _) in readable.items()}
    site = serve(
        {
            "/": make_page("Home", *readable, *unreadable),
            "/from-pdf": make_page("Linked"),
            **routes,
            **unreadable,
        }
    )
    result, records = await crawls.run({"seeds": [site.make_url()], "fetch": {"timeout": 200}})
    texts = {record.url.removeprefix(site.origin): record.data["text"] for record in records}
    assert texts.keys() == {"/", "/from-pdf", *readable}
    assert [path for path, (_, expected_text) in readable.items() if expected_text not in texts[path]] == []
    assert result["causes"] == {"blocked": 1, "needs_rendering": 1, "too_large": 2, "unsupported_type": 1}
    assert site.hits["/short"] >= 2
    assert [path for path in unreadable if site.hits[path] > 1] == ["/challenge"]


@pytest.mark.parametrize(("render", "expected_title"), [("auto", "Served"), ("always", "Redrawn")])
async def test_rendering_treats_each_hash_route_as_page(crawls, serve, render, expected_title):
    script = "<script>document.querySelector('h1').textContent = 'Redrawn'</script>"
    body = f"<h1>Served</h1><p>This page has words of its own, enough to be read as it is.</p>{script}"
    site = serve(
        {"/": APP_SHELL_HTML, "/app.js": make_response(APP_SCRIPT, "text/javascript"), "/plain": body}
    )
    _, records = await crawls.run(
        {"seeds": [site.make_url(), site.make_url("/plain")], "fetch": {"render": render}}
    )
    titles = {record.url.removeprefix(site.origin): record.data["title"] for record in records}
    assert titles == {"/": "View home", "/#/a": "View a", "/#/b": "View b", "/plain": expected_title}


async def test_download_allows_private_address_only_on_seed_port(crawls, serve):
    private_site = serve({"*": make_page("Inner")})
    site = serve(
        {
            "/": make_page("Home", private_site.make_url("/linked"), "/hop"),
            "/hop": make_redirect(private_site.make_url("/redirected")),
            "/robots.txt": f"Sitemap: {private_site.make_url('/sitemap.xml')}",
        }
    )
    robots_redirecting_site = serve(
        {"/robots.txt": make_redirect(private_site.make_url("/robots.txt")), "/": make_page("Bounced")}
    )
    redirecting_site = serve({"/": make_redirect(private_site.make_url("/from-a-seed"))})
    seeds = [site.make_url(), robots_redirecting_site.make_url(), redirecting_site.make_url()]
    result, _ = await crawls.run({"seeds": seeds, "frontier": {"allow_hosts": ["127.0.0.1"]}})
    assert not private_site.log
    assert result["causes"] == {"private_address": 4}


async def test_download_without_trust_seeds_allows_only_configured_private_addresses(
    crawls, serve, monkeypatch
):
    allowed, other = serve({"/": make_page("Allowed")}), serve({"/": make_page("Other")})
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", allowed.origin.removeprefix("http://"))
    crawls.trust_seeds = False
    result, _ = await crawls.run({"seeds": [allowed.make_url(), other.make_url()]})
    assert (allowed.pages, other.log, result["causes"]) == (["/"], [], {"private_address": 1})


async def test_secret_is_sent_only_to_its_origin_and_never_stored_or_logged(
    crawls, serve, monkeypatch, caplog
):
    other = serve({"*": make_page("Other")})
    site = serve(
        {
            "/": make_page(
                f"Hello {SECRET}", f"/echo?token={SECRET}", "/hop", "/tagged", "/broken", "/garbled"
            ),
            "/hop": make_redirect(other.make_url(f"/in?token={SECRET}")),
            "/tagged": MockResponse(make_page("Tagged"), headers={"ETag": f'"{SECRET}"'}),
            "/broken": MockResponse(b"x", headers={"Content-Encoding": SECRET}),
            "/garbled": lambda request: request.handler.wfile.write(f"{SECRET}\r\n\r\n".encode()) and None,
            "*": make_page("Echo"),
        }
    )
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP", f"Bearer {SECRET}")
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP_ORIGINS", site.origin)
    caplog.set_level(logging.DEBUG)
    fetch = {"headers": {"Authorization": {"secret": "SHOP"}}}
    result, records = await crawls.run(
        {"seeds": [site.make_url(), other.make_url()], "fetch": fetch, "frontier": {"retry": 0}}
    )
    assert {request.headers["authorization"] for request in site.log} == {f"Bearer {SECRET}"}
    assert len(other.pages) == 2
    history = await crawls.client.get_workflow_handle(crawls.make_crawl_id()).fetch_history()
    events = b"".join(event.SerializeToString() for event in history.events)
    stored = b"".join(
        path.read_bytes() for path in Path(os.environ["TRAILHOUND_HOME"]).rglob("*") if path.is_file()
    )
    assert b"/tagged" in events
    assert b"/tagged" in stored
    other_outputs = repr(
        [result, records, caplog.text, [(request.path, request.headers) for request in other.log]]
    )
    assert SECRET.encode() not in events + stored + other_outputs.encode()
