import itertools
import subprocess
import sys

import msgspec
import pytest

from tests.support.crawls import wait_until
from tests.support.site import MockResponse, make_page, make_redirect
from tests.support.stored_crawls import (
    HOME_URL,
    make_page_records,
    make_page_row,
    make_url_log_entry,
    store_crawl,
)
from trailhound.errors import InputError
from trailhound.report import explain


def get_explanation_text(stored, url):
    return "\n".join(explain(stored, url).format_lines())


async def test_explain_reports_every_outcome_of_a_crawl(crawls, serve):
    ratings = {"Plans": 90, "Gone": 80, "Secret": 80, "Away": 80, "Loop": 80, "Later": 55, "Dull": 10}
    crawls.registry.scorer("rate")(lambda candidate: ratings.get(candidate.text, 70))
    links = [(f"/{name.lower()}", name) for name in [*ratings, "Admin"]]
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /secret",
            "/": make_page("Home", *links),
            "/plans": make_redirect("/prices"),
            "/prices": make_page("Prices", body="<p class=plan>Basic</p>"),
            "/gone": MockResponse("", 404),
            "/away": make_redirect("/admin/away"),
            "/loop": make_redirect("/loop"),
        }
    )
    selectors = {"each": ".plan", "fields": {"plan": ":scope"}}
    spec = {
        "seeds": [site.make_url()],
        "model": None,
        "objectives": [{"name": "plans", "goal": "plans", "score_with": "rate", "selectors": selectors}],
        "frontier": {"exclude": ["/other", "/admin*"]},
        "fetch": {"concurrency": 1, "sitemaps": False},
        "limits": {"max_pages": 5},
    }
    crawl = await crawls.start(spec)
    await crawl.result()
    expected = {
        "/": ("fetched", None, "It is a seed."),
        "/plans": ("redirected", None, 'plans: 1 record\n    {"plan":"Basic"}'),
        "/prices": ("fetched", None, "link “Plans”, rated 90 for plans"),
        "/gone": ("failed", "http_404", "404 Not Found"),
        "/secret": ("skipped", "robots", "robots.txt forbids"),
        "/away": ("skipped", "redirect_excluded", site.make_url("/admin/away")),
        "/loop": ("failed", "too_many_redirects", "circle"),
        "/admin": ("refused", "excluded", "The pattern: /admin*"),
        "/dull": ("refused", "below_threshold", "The threshold of plans is 50."),
        "/later": ("queued", None, "ended at its page limit"),
        "/unlinked": ("never_reached", None, "would admit it"),
    }
    for path, (outcome, rule, expected_text) in expected.items():
        explanation = explain(crawl.stored, site.make_url(path))
        assert (explanation.outcome, explanation.rule) == (outcome, rule), path
        assert expected_text in get_explanation_text(crawl.stored, path)
    assert [step.discovery_method for step in explain(crawl.stored, "/prices").path] == [
        "seed",
        "link",
        "redirect",
    ]
    assert explain(crawl.stored, "/plans").redirects == [site.make_url("/prices")]


async def test_explain_traces_a_page_through_its_sitemap(crawls, serve):
    site = serve({"/": make_page("Home"), "/listed": make_page("Listed")})
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.make_url('/listed')}</loc></url></urlset>"
    crawl = await crawls.start({"seeds": [site.make_url()]})
    await crawl.result()
    path = explain(crawl.stored, "/listed").path
    assert [step.discovery_method for step in path] == ["seed", "sitemap", "listed"]
    assert path[1].url == site.make_url("/sitemap.xml")
    assert "It is a sitemap" in get_explanation_text(crawl.stored, "/sitemap.xml")


async def test_explain_traces_a_redirect_found_on_a_revisit(crawls, serve):
    site = serve(
        {
            "/": make_page("Old"),
            "/hop": make_redirect("/new"),
            "/new": make_page("New", "/on"),
            "/on": make_page("On"),
        }
    )
    seeds = [{"url": site.make_url(), "tag": "watched"}]
    crawl = await crawls.start({"seeds": seeds, "frontier": {"revisit": {"watched": 0.1}}})
    await wait_until(lambda: site.hits["/"] > 1)
    site.routes["/"] = make_redirect("/hop")
    await wait_until(lambda: site.hits["/on"])
    await crawl.stop()
    await crawl.result()
    path = [
        (step.url.removeprefix(site.origin), step.discovery_method)
        for step in explain(crawl.stored, "/on").path
    ]
    assert path == [("/", "seed"), ("/hop", "redirect"), ("/new", "redirect"), ("/on", "link")]
    assert f"because {site.make_url('/hop')} redirected to it on a revisit" in get_explanation_text(
        crawl.stored, "/new"
    )


@pytest.mark.parametrize(
    "log_entries", [[], [make_url_log_entry(HOME_URL + "new", rule="below_threshold", ratings={"plans": 5})]]
)
def test_explain_traces_a_revisit_redirect_that_was_removed(log_entries):
    redirected_row = make_page_row(HOME_URL + "new")._replace(first_url=HOME_URL + "old", visit=1)
    stored = store_crawl(
        {},
        [make_url_log_entry(HOME_URL + "old"), *log_entries],
        [make_page_row(HOME_URL + "old"), redirected_row],
    )
    path = explain(stored, "/new").path
    assert [(step.discovery_method, step.ratings) for step in path] == [
        ("seed", {}),
        ("link", {}),
        ("redirect", {}),
    ]
    assert f"because {HOME_URL}old redirected to it" in get_explanation_text(stored, "/new")


@pytest.mark.parametrize(
    "user_input", ["shop.example/a", " HTTP://Shop.Example:80/a?utm_source=x#top ", "//shop.example/a#/route"]
)
def test_explain_normalizes_the_url(user_input):
    stored = store_crawl(log_entries=[make_url_log_entry("http://shop.example/a")])
    assert explain(stored, user_input).outcome == "queued"


def test_explain_rejects_an_invalid_url():
    with pytest.raises(InputError, match="not a web address"):
        explain(store_crawl(), "two words")


@pytest.mark.parametrize(
    ("url", "rule", "expected_text"),
    [
        ("other.example/docs/a", "out_of_scope", "In scope: shop.example."),
        ("/blog", "not_included", "The patterns: /docs/*"),
        ("/docs/a", None, "its predicates (mine) would also have to"),
        ("www.shop.example/docs/b", None, f"did meet {HOME_URL}docs/b/"),
    ],
)
def test_explain_reports_an_unknown_url(url, rule, expected_text):
    spec = {"frontier": {"include": ["/docs/*"], "predicates": ["mine"]}}
    stored = store_crawl(spec, [make_url_log_entry(HOME_URL + "docs/b/")], ended_by="budget")
    assert explain(stored, url).rule == rule
    assert expected_text in get_explanation_text(stored, url)
    assert "model budget was spent" in get_explanation_text(stored, url)


def test_explain_collapses_a_long_path_and_removes_control_characters():
    urls = [HOME_URL, *(f"{HOME_URL}{number}" for number in range(2000))]
    text = "\x1b[2J\x9b\n\u202eNext"
    links = [make_url_log_entry(url, parent, anchor=text) for parent, url in itertools.pairwise(urls)]
    stored = store_crawl(
        {}, links, [make_page_row(urls[-1], title=text)], [make_page_records("pages", urls[-1], (text, text))]
    )
    lines = explain(stored, urls[-1]).format_lines()
    assert len(lines) < 50
    assert "  ... 1,985 more steps" in lines
    assert all(line.isprintable() for line in lines)


def test_explanation_json_keys_are_stable():
    stored = store_crawl(
        {}, [], [make_page_row(HOME_URL)], [make_page_records("pages", HOME_URL, ("text", "text"))]
    )
    encoded = msgspec.to_builtins(explain(stored, "/"))
    assert list(encoded) == ["url", "outcome", "reasons", "rule", "path", "redirects", "yields"]
    assert list(encoded["path"][0]) == ["url", "way", "anchor", "ratings", "title"]
    assert list(encoded["yields"][0]) == ["objective", "records", "refused", "samples", "refusals", "nulled"]


def test_report_package_does_not_import_jinja():
    script = "import sys, trailhound.report; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
