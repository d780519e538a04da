"""Serves the bundled sites on loopback."""

import functools
import socketserver
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

_SITE_DIRECTORY = Path(__file__).with_name("site")
_VENDORS_DIRECTORY = Path(__file__).with_name("vendors")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


# Not ThreadingHTTPServer, whose lookup of the local host name can take seconds.
class _DemoServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors: a crawl that stops closes the connections of its open requests."""


@contextmanager
def serve_demo_site() -> Iterator[str]:
    """Serve the product site on a free loopback port, and yield the URL of its home page."""
    with _serve_directory(_SITE_DIRECTORY) as port:
        yield f"http://127.0.0.1:{port}/"


@contextmanager
def serve_vendor_sites() -> Iterator[list[str]]:
    """Serve each vendor's site as `NAME.localhost` on a free port, and yield the URLs of the home pages."""
    with ExitStack() as stack:
        yield [
            f"http://{directory.name}.localhost:{stack.enter_context(_serve_directory(directory))}/"
            for directory in sorted(_VENDORS_DIRECTORY.iterdir())
            if directory.is_dir()
        ]


@contextmanager
def _serve_directory(directory: Path) -> Iterator[int]:
    """Serve the files in `directory` on a free loopback port, and yield the port."""
    with _DemoServer(("127.0.0.1", 0), functools.partial(_QuietHandler, directory=str(directory))) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
