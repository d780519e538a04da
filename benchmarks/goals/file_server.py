"""A static file server on loopback that logs page requests."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_UNLOGGED_PATHS = ("/robots.txt", "/sitemap.xml")


@contextmanager
def serve_directory(directory: Path) -> Iterator[tuple[str, list[str]]]:
    """Serve `directory`, and yield its base URL and a list to which each requested path is appended.

    The paths have no leading slash. They include broken links, but not robots.txt or sitemap.xml.
    """
    requested_paths: list[str] = []

    class Handler(SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments, directory=str(directory))

        def do_GET(self) -> None:
            if self.path not in _UNLOGGED_PATHS:
                requested_paths.append(unquote(self.path).removeprefix("/"))
            super().do_GET()

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", requested_paths
        finally:
            server.shutdown()
