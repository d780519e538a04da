"""A real HTTP server on loopback, with scripted responses and a request log."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate


@dataclass
class MockResponse:
    """A scripted HTTP response. `headers` override the default Content-Type and Content-Length."""

    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    """An entry of the request log. Header names are lowercase, and times are from `time.monotonic`."""

    path: str
    headers: dict
    started_at: float
    ended_at: float | None = None
    handler: BaseHTTPRequestHandler | None = None
    method: str = "GET"
    body: bytes = b""


def make_page(title, *links, body=""):
    """Return a small HTML page. Each of `links` is an href or an `(href, text)` pair."""
    pairs = [(link, link) if isinstance(link, str) else link for link in links]
    anchors = "".join(f'<li><a href="{href}">{text}</a></li>' for href, text in pairs)
    head = f"<head><title>{title}</title></head>"
    return f"<html>{head}<body><h1>{title}</h1>{body}<ul>{anchors}</ul></body></html>"


def make_titled_page(request):
    """Return a page without links whose title contains the request's path. Use it as a route."""
    return make_page(f"Page {request.path}")


def make_redirect(location, status=302):
    return MockResponse(status=status, headers={"Location": location})


class MockSite:
    """A running HTTP server that waits `latency` seconds before each response.

    `routes` maps a path, with its query, to a body, a `MockResponse`, or a function that takes the
    `RecordedRequest` and returns either. The route "*" matches every other path except /robots.txt and
    /sitemap.xml. If a function returns None, the connection is closed: it can write a raw response
    through `request.handler` first.
    """

    def __init__(self, routes=None, host="127.0.0.1", latency=0.0):
        self.routes = dict(routes or {})
        self.latency = latency
        self.log = []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        self.origin = f"http://{host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def make_url(self, path="/"):
        return self.origin + path

    @property
    def pages(self):
        """The paths requested, in order, without robots.txt and sitemaps."""
        paths = [request.path for request in list(self.log)]
        return [path for path in paths if path != "/robots.txt" and "sitemap" not in path]

    @property
    def hits(self):
        """The number of requests for each path in `pages`."""
        return Counter(self.pages)

    def get_peak_concurrency(self):
        """Return the maximum number of completed requests that were in progress at the same time."""
        completed = [request for request in self.log if request.ended_at]
        starts = [(request.started_at, 1) for request in completed]
        ends = [(request.ended_at, -1) for request in completed]
        return max(accumulate((delta for _, delta in sorted(starts + ends)), initial=0))

    def get_response(self, request):
        fallback = None if request.path in ("/robots.txt", "/sitemap.xml") else self.routes.get("*")
        route = self.routes.get(request.path, fallback or MockResponse("Not found", status=404))
        time.sleep(self.latency)
        response = route(request) if callable(route) else route
        return MockResponse(response) if isinstance(response, str | bytes) else response

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def handle_error(self, request, client_address):
        """Ignore the error: killed crawlers are expected to drop their connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = RecordedRequest(self.path, headers, time.monotonic(), handler=self, method=self.command)
        if self.command == "POST":
            request.body = self.rfile.read(int(headers.get("content-length", 0)))
        self.server.site.log.append(request)
        response = self.server.site.get_response(request)
        # Set before the response is sent, so that the client's next request cannot appear to overlap.
        request.ended_at = time.monotonic()
        if response is None:
            self.close_connection = True
            return
        body = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        defaults = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in {**defaults, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass
