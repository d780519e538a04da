import gzip
import threading
import time
import zlib

import pytest

from tests.support.fetchers import expect_fetch_error, make_raw_route, open_fetcher
from tests.support.site import MockResponse, MockSite, make_redirect
from trailhound.web.http.decompression import MAX_BODY_BYTES

BODY = b"<p>Plans and prices</p>" * 10_000
STATUS_LINE_OK = b"HTTP/1.1 200 OK\r\n"


async def fetch_route(route, path="/", **settings):
    with MockSite({path: route}) as site:
        async with open_fetcher(site, **settings) as fetcher:
            return await fetcher.get(site.make_url(path))


def make_encoded_reply(body, encoding):
    return MockResponse(body, headers={"Content-Encoding": encoding})


async def test_get_sends_url_verbatim_without_fragment():
    path = "/Ab%2f/x|y[1]?Key=a%20b&c=%zz"
    with MockSite({path: "hello"}) as site:
        async with open_fetcher(site) as fetcher:
            response = await fetcher.get(site.make_url(f"{path}#/route"))
    assert (response.url, response.body) == (site.make_url(f"{path}#/route"), b"hello")
    assert site.pages == [path]


@pytest.mark.parametrize(
    ("headers", "prefix"), [({}, "Trailhound/"), ({"User-Agent": "Shop"}, "Shop Trailhound/")]
)
async def test_user_agent_includes_product_token(headers, prefix):
    with MockSite({"/": "x"}) as site:
        async with open_fetcher(site, headers=headers) as fetcher:
            await fetcher.get(site.make_url())
    assert [request.headers["user-agent"][: len(prefix)] for request in site.log] == [prefix, prefix]


async def test_get_returns_redirect_without_following():
    with MockSite({"/": make_redirect("/new"), "/new": "x"}) as site:
        async with open_fetcher(site) as fetcher:
            assert (await fetcher.get(site.make_url())).location == "/new"
    assert site.pages == ["/"]


async def test_get_with_validators_is_conditional():
    def route(request):
        sent = request.headers.get("if-none-match"), request.headers.get("if-modified-since")
        return MockResponse(status=304) if sent == ('"1"', "then") else MockResponse("x", headers=validators)

    validators = {"ETag": '"1"', "Last-Modified": "then"}
    with MockSite({"/": route}) as site:
        async with open_fetcher(site) as fetcher:
            first = await fetcher.get(site.make_url())
            second = await fetcher.get(site.make_url(), etag=first.etag, last_modified=first.last_modified)
    assert (first.status, second.status) == (200, 304)


async def test_cookies_are_sent_only_to_their_host():
    cookie = MockResponse(headers={"Set-Cookie": "visit=a/b=c; Path=/"})
    with MockSite({"*": cookie}) as site, MockSite({"/": "x"}, host="127.0.0.2") as other:
        async with open_fetcher(site, other) as fetcher:
            for url in (site.make_url("/a"), site.make_url("/b"), other.make_url()):
                await fetcher.get(url)
    assert site.log[-1].headers["cookie"] == "visit=a/b=c"
    assert "cookie" not in other.log[-1].headers


@pytest.mark.parametrize(
    "cookie", ["a{b}=1", "=", "\xe9=\xe9", "a=\xff", "a=1; Max-Age=" + "9" * 400, "path=1"]
)
async def test_malformed_cookie_does_not_break_later_requests(cookie):
    with MockSite({"*": MockResponse("x", headers={"Set-Cookie": cookie})}) as site:
        async with open_fetcher(site) as fetcher:
            assert [(await fetcher.get(site.make_url(path))).body for path in ("/a", "/b")] == [b"x", b"x"]


READABLE_RESPONSES = {
    "gzip": make_encoded_reply(gzip.compress(BODY), "gzip"),
    "x-gzip": make_encoded_reply(gzip.compress(BODY), "X-GZIP"),
    "two members": make_encoded_reply(gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), "gzip"),
    "trailing comment": make_encoded_reply(gzip.compress(BODY) + b"<!-- cached -->", "gzip"),
    "two codings": make_encoded_reply(gzip.compress(zlib.compress(BODY)), "deflate, gzip"),
    "deflate": make_encoded_reply(zlib.compress(BODY), "deflate"),
    "raw deflate": make_encoded_reply(zlib.compress(BODY, wbits=-15), "deflate"),
    "mislabelled gzip": make_encoded_reply(BODY, "gzip"),
    "none": make_encoded_reply(BODY, "none"),
    "a charset": make_encoded_reply(BODY, "UTF-8"),
    "until close": make_raw_route(b"HTTP/1.0 200 OK\r\n\r\n" + BODY),
    "latin-1 reason": make_raw_route(b"HTTP/1.1 200 Tr\xe8s bien\r\nX-A: \xff\r\n\r\n" + BODY),
    "bare line feeds": make_raw_route(b"HTTP/1.1 200 OK\nX-A: b\n\n" + BODY),
    "folded header": make_raw_route(STATUS_LINE_OK + b"X-A: b\r\n c\r\n\r\n" + BODY),
    "repeated type": make_raw_route(STATUS_LINE_OK + b"Content-Type: text/html\r\n" * 2 + b"\r\n" + BODY),
    "early hints": make_raw_route(
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + STATUS_LINE_OK + b"\r\n" + BODY
    ),
    "long header": MockResponse(BODY, headers={"Content-Security-Policy": "a" * 30_000}),
    "octet-stream": MockResponse(BODY, headers={"Content-Type": "application/octet-stream"}),
    "whole range": MockResponse(BODY, 206, {"Content-Range": f"bytes 0-{len(BODY) - 1}/{len(BODY)}"}),
}


@pytest.mark.parametrize("case", READABLE_RESPONSES)
async def test_get_reads_unusual_responses(case):
    assert (await fetch_route(READABLE_RESPONSES[case])).body == BODY


async def test_get_reads_six_megabyte_body():
    assert len((await fetch_route(b"x" * 6_000_000)).body) == 6_000_000


FAILING_RESPONSES = {
    "short body": (make_raw_route(STATUS_LINE_OK + b"Content-Length: 100\r\n\r\nshort"), "truncated", True),
    "short chunks": (
        make_raw_route(STATUS_LINE_OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n"),
        "truncated",
        True,
    ),
    "short gzip": (make_encoded_reply(gzip.compress(BODY)[:-30], "gzip"), "truncated", True),
    "partial content": (MockResponse("x", 206, {"Content-Range": "bytes 0-0/9"}), "truncated", True),
    "corrupt gzip": (make_encoded_reply(b"\x1f\x8bnonsense and more", "gzip"), "bad_encoding", False),
    "brotli": (make_encoded_reply(b"\x0b\x02\x80", "br"), "bad_encoding", False),
    "not HTTP": (make_raw_route(b"SSH-2.0-server\r\n\r\n"), "bad_response", True),
    "endless headers": (make_raw_route(STATUS_LINE_OK + b"X-A: b\r\n" * 1000), "bad_response", True),
    "no response": (make_raw_route(b""), "connection", True),
    "declared size": (
        make_raw_route(STATUS_LINE_OK + b"Content-Length: 9000000000\r\n\r\n"),
        "too_large",
        False,
    ),
    "404": (MockResponse(status=404), "http_404", False),
    "500": (MockResponse(status=500), "http_500", True),
    "999": (MockResponse(status=999), "http_999", False),
    "redirect without location": (MockResponse(status=302), "http_302", False),
    "unconditional 304": (MockResponse(status=304), "http_304", False),
    "challenge": (MockResponse(status=403, headers={"cf-mitigated": "challenge"}), "blocked", False),
}


@pytest.mark.parametrize("case", FAILING_RESPONSES)
async def test_get_raises_cause_for_invalid_response(case):
    route, cause, retryable = FAILING_RESPONSES[case]
    error = await expect_fetch_error(fetch_route(route))
    assert (error.cause, error.retryable, error.skipped, error.pause_host) == (cause, retryable, False, False)


@pytest.mark.parametrize(
    ("path", "content_type"),
    [("/a", "image/png"), ("/a", "application/zip"), ("/a.tar.gz", "application/gzip")],
)
async def test_get_skips_binary_type_before_reading_body(path, content_type):
    headers_only = make_raw_route(
        STATUS_LINE_OK + f"Content-Type: {content_type}\r\nContent-Length: 100\r\n\r\n".encode()
    )
    error = await expect_fetch_error(fetch_route(headers_only, path))
    assert (error.cause, error.skipped) == ("unsupported_type", True)


@pytest.mark.parametrize("status", [429, 503])
async def test_get_pauses_host_on_429_and_503(status):
    error = await expect_fetch_error(fetch_route(MockResponse(status=status, headers={"Retry-After": "2"})))
    assert (error.retryable, error.pause_host, error.retry_after) == (True, True, 2)


def make_infinite_route(chunk, interval_seconds):
    def write_response(request):
        request.handler.wfile.write(STATUS_LINE_OK + b"\r\n")
        while True:
            request.handler.wfile.write(chunk)
            time.sleep(interval_seconds)

    return write_response


async def test_get_rejects_infinite_body():
    assert (await expect_fetch_error(fetch_route(make_infinite_route(b"x" * 2**20, 0)))).cause == "too_large"


async def test_get_rejects_slow_body_without_retry():
    error = await expect_fetch_error(fetch_route(make_infinite_route(b"x", 0.05), timeout=4))
    assert (error.cause, error.retryable) == ("too_slow", False)


async def test_get_rejects_decompression_bomb():
    bomb = gzip.compress(gzip.compress(bytes(MAX_BODY_BYTES // 5), 1) * 400, 1)
    assert (
        await expect_fetch_error(fetch_route(make_encoded_reply(bomb, "gzip, gzip")))
    ).cause == "too_large"


async def test_get_times_out_without_response():
    finished = threading.Event()
    error = await expect_fetch_error(
        fetch_route(lambda _: finished.wait(10) and None, timeout=0.2, robots=False)
    )
    finished.set()
    assert (error.cause, error.retryable) == ("timeout", True)


async def test_get_repeats_dropped_request_only_on_reused_connection():
    with MockSite({"/": make_raw_route(b""), "/warm": "x"}) as site:
        async with open_fetcher(site, robots=False) as fetcher:
            await expect_fetch_error(fetcher.get(site.make_url()))
            await fetcher.get(site.make_url("/warm"))
            await expect_fetch_error(fetcher.get(site.make_url()))
    assert site.pages == ["/", "/warm", "/", "/"]
