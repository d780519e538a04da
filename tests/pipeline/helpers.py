"""Objectives, settings and sites that several pipeline test modules share."""

from tests.support.objectives import PLAN_SELECTORS, PLANS_OBJECTIVE, Plan, make_pricing_page
from tests.support.site import MockResponse, make_page, make_titled_page

SELECTOR_OBJECTIVE = {**PLANS_OBJECTIVE, "selectors": PLAN_SELECTORS}
SEQUENTIAL_CRAWL = {"follow": "all", "fetch": {"concurrency": 1, "sitemaps": False}}
SEQUENTIAL_FETCH = {"concurrency": 1, "sitemaps": False}
SCHEMA_OBJECTIVE = {"goal": "find plans", "schema": Plan, "selectors": PLAN_SELECTORS}
REFUND_OBJECTIVE = {"goal": "how do I get a refund?"}
REFUND_PAGE = make_page("Refunds", body="<p>Lamps are refunded within thirty days.</p>")


def serve_shop(serve, count=3):
    """Serve a home page that links to `count` pages with one plan each."""
    pages = {f"/{n}": make_pricing_page(f"Page {n}", **{f"Plan{n}": 10 + n}) for n in range(count)}
    return serve({"/": make_page("Home", *pages), **pages})


def make_hub_routes(size, **routes):
    """Return the routes of a home page that links to `size` numbered pages, overridden by `routes`."""
    return {
        "/": make_page("Home", *(f"/{number}" for number in range(size))),
        "*": make_titled_page,
        **routes,
    }


def make_sitemap_response(root_tag, entry_tag, urls):
    entries = "".join(f"<{entry_tag}><loc>{url}</loc></{entry_tag}>" for url in urls)
    return MockResponse(f"<{root_tag}>{entries}</{root_tag}>", headers={"Content-Type": "application/xml"})


def make_urlset_response(site, paths):
    return make_sitemap_response("urlset", "url", map(site.make_url, paths))


def raise_key_error(*arguments, **options):
    raise KeyError("injected error")
