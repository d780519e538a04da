"""The sites that the speed benchmark crawls, all on loopback."""

import contextlib
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.support.debian_sites import CACHE_DIRECTORY
from trailhound.runtime.server import find_free_port

PAGE_BYTES = 24_000
LINKS_PER_PAGE = 50
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=1 + number % 4)) for number in range(5000)]


def render_page(number: int, links: Sequence[str], size: int = PAGE_BYTES) -> str:
    """Return a page of about `size` bytes with a heading, paragraphs unique to `number`, and `links`."""
    rng = random.Random(number)
    anchors = "".join(f'<li><a href="{link}">{" ".join(rng.choices(_WORDS, k=3))}</a></li>' for link in links)
    head = f'<!doctype html><html><head><meta charset="utf-8"><title>Page {number}</title></head><body>'
    paragraphs = []
    remaining_bytes = size - len(anchors) - len(head) - 60
    while remaining_bytes > 0:
        paragraphs.append(f"<p>{' '.join(rng.choices(_WORDS, k=80))[:remaining_bytes]}</p>\n")
        remaining_bytes -= len(paragraphs[-1])
    return f"{head}<h1>Page {number}</h1>{''.join(paragraphs)}<ul>{anchors}</ul></body></html>"


def get_linked_pages(number: int, page_count: int) -> list[int]:
    """Return the numbers of the pages that page `number` links to, on a site of `page_count` pages.

    The first two form a binary tree, so that every page is reachable. The others are random.
    """
    children = [(2 * number + step) % page_count for step in (1, 2)]
    return children + random.Random(-number).choices(range(page_count), k=LINKS_PER_PAGE - len(children))


def generate_site(page_count: int) -> Path:
    """Return the directory of a cached site of `page_count` pages, whose home page is /p/0.html."""
    root = CACHE_DIRECTORY / "speed" / str(page_count)
    if not (root / "complete").exists():
        (root / "p").mkdir(parents=True, exist_ok=True)
        for number in range(page_count):
            links = [f"/p/{target}.html" for target in get_linked_pages(number, page_count)]
            (root / "p" / f"{number}.html").write_text(render_page(number, links))
        (root / "complete").touch()
    return root


@contextlib.contextmanager
def serve_with_nginx(root: Path) -> Iterator[str]:
    """Serve the directory `root` with nginx, and yield the origin."""
    program = shutil.which("nginx") or sys.exit("this benchmark needs nginx on PATH")
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        temp_paths = "".join(
            f"{kind}_temp_path {directory}/{kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        Path(directory, "nginx.conf").write_text(
            f"daemon off; master_process off; pid {directory}/pid; events {{ worker_connections 1024; }}"
            f"http {{ access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000; {temp_paths}"
            "types { text/html html; text/plain txt; application/json json; }"
            "default_type application/octet-stream;"
            f"server {{ listen 127.0.0.1:{port}; root {root}; log_not_found off; }} }}"
        )
        with _run_server([program, "-e", "stderr", "-c", f"{directory}/nginx.conf"], port):
            yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def serve_dynamic_site(*options: str) -> Iterator[int]:
    """Run `dynamic_server` with the command-line `options` in a subprocess, and yield its port."""
    port = find_free_port()
    with _run_server([sys.executable, "-m", "benchmarks.speed.dynamic_server", str(port), *options], port):
        yield port


@contextlib.contextmanager
def _run_server(command: Sequence[str], port: int) -> Iterator[None]:
    """Start `command`, wait until it listens on `port`, and terminate it on exit."""
    with subprocess.Popen(command) as process:
        try:
            wait_for_port(port)
            yield
        finally:
            process.terminate()


def wait_for_port(port: int) -> None:
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"no server was listening on port {port} after 120 s")
