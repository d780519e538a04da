"""A site that is a tree of numbered pages, each with one record, and a gate that blocks requests."""

import threading
from collections import Counter

from tests.support.site import make_page

TITLES_OBJECTIVE = {
    "name": "titles",
    "goal": "list titles",
    "selectors": {"each": "h1", "fields": {"title": ":scope"}},
}


def make_tree_route(size, branches=3):
    """Return a route for "*" that serves a tree of `size` pages in every directory: /a/0, /b/0 and so on."""

    def get_page(request):
        directory, _, number = request.path.rpartition("/")
        children = range(branches * int(number) + 1, min(size, branches * (int(number) + 1) + 1))
        links = [f"{directory}/{target}" for target in (*children, 0, int(number) // 2)]
        return make_page(request.path, *links, body=f"<p>Only page {request.path} says so.</p>")

    return get_page


def count_tree_paths(size, *directories):
    """Return a Counter with each path of the trees in `directories` (default: "a") once."""
    return Counter(f"/{directory}/{number}" for directory in directories or "a" for number in range(size))


def make_tree_spec(site, **settings):
    return {
        "seeds": [site.make_url("/a/0")],
        "objectives": [TITLES_OBJECTIVE],
        "follow": "all",
        "model": None,
        **settings,
    }


def count_titles(records):
    """Count the titles of `Record` objects or of exported records. A page's title is its path."""
    values = (record["data"] if isinstance(record, dict) else record.data for record in records)
    return Counter(data["title"] for data in values)


class RequestGate:
    """A route wrapper that passes the first `limit` requests and blocks the rest until `allow` is called."""

    def __init__(self, route, limit):
        self._route, self._limit = route, limit
        self._limit_changed = threading.Condition()
        self._request_count = 0

    def __call__(self, request):
        with self._limit_changed:
            self._request_count += 1
            request_number = self._request_count
            self._limit_changed.wait_for(lambda: request_number <= self._limit, timeout=200)
        return self._route(request)

    def is_blocking(self):
        return self._request_count > self._limit

    def allow(self, total=float("inf")):
        """Raise the limit to `total` requests, including those that have already passed."""
        with self._limit_changed:
            self._limit = total
            self._limit_changed.notify_all()
