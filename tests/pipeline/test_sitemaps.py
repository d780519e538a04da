"""Discovering pages through sitemaps and sitemap indexes."""

import gzip

from tests.pipeline.helpers import REFUND_OBJECTIVE, REFUND_PAGE, make_sitemap_response, make_urlset_response
from tests.support.site import MockResponse, make_page, make_redirect, make_titled_page
from tests.support.url_log import load_rejection_reasons


def make_sitemap(*urls, root="urlset", item="url"):
    entries = "".join(f"<{item}><loc>{url}</loc></{item}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def make_sitemap_index(*urls):
    return make_sitemap(*urls, root="sitemapindex", item="sitemap")


async def test_compressed_and_redirected_sitemaps_add_pages_and_hide_none(crawls, serve):
    posts = [f"/post/{number}" for number in range(5)]
    site = serve(
        {
            "/": make_page("Home", "/blog"),
            "/blog": make_page("Blog", *posts, "/about", "/overview"),
            "*": make_titled_page,
        }
    )

    def compress_sitemap(gzip_count, path):
        body = make_sitemap(*map(site.make_url, [path, "/", *posts[:2]])).encode()
        return gzip.compress(gzip.compress(body)) if gzip_count == 2 else gzip.compress(body)

    gzip_headers = {"Content-Encoding": "gzip", "Content-Type": "application/xml"}
    sitemaps = {
        "/sitemap-a.xml.gz": MockResponse(
            compress_sitemap(1, "/a"), headers={"Content-Type": "application/gzip"}
        ),
        "/sitemap-b.xml.gz": MockResponse(compress_sitemap(1, "/b"), headers=gzip_headers),
        "/sitemap-c.xml.gz": MockResponse(compress_sitemap(2, "/c"), headers=gzip_headers),
        "/sitemap-moved.xml": make_redirect("/about"),
    }
    robots_txt = "".join(f"Sitemap: {site.make_url(path)}\n" for path in [*sitemaps, "/overview"])
    site.routes |= {**sitemaps, "/robots.txt": robots_txt}
    result, records = await crawls.run({"seeds": [site.make_url()]})
    expected = ["/", "/a", "/about", "/b", "/blog", "/c", "/overview", *posts]
    assert sorted(record.url for record in records) == [site.make_url(path) for path in expected]
    assert result["pages"] == {"fetched": 12, "failed": 0, "skipped": 0, "queued": 0}
    assert all(site.hits[path] == 1 for path in ["/", *posts])


async def test_endless_sitemap_index_stops_at_depth_limit(crawls, serve):
    site = serve(
        {"/": make_page("Home"), "*": lambda request: make_sitemap_index(site.make_url(request.path + "x"))}
    )
    site.routes["/sitemap.xml"] = make_sitemap_index(site.make_url("/sitemap-"))
    result, _ = await crawls.run({"seeds": [site.make_url()]})
    assert (result["ended_by"], result["refused_links"]) == ("exhausted", {"sitemap_depth": 1})
    assert load_rejection_reasons(crawls.store, crawls.make_crawl_id()) == {
        site.make_url("/sitemap-xxxxx"): "sitemap_depth"
    }


async def test_sitemaps_of_archive_do_not_delay_relevant_page(crawls, serve):
    site = serve({"/": make_page("Home"), "/refunds": REFUND_PAGE, "*": make_page("Fish")})
    sitemaps = {f"/sitemap-{n}.xml": make_urlset_response(site, [f"/fish/{n}"]) for n in range(40)}
    sitemaps["/sitemap-pages.xml"] = make_urlset_response(site, ["/refunds"])
    site.routes |= {
        **sitemaps,
        "/sitemap.xml": make_sitemap_response("sitemapindex", "sitemap", map(site.make_url, sitemaps)),
    }
    await crawls.run({"seeds": [site.make_url()], "objectives": [{**REFUND_OBJECTIVE, "stall_after": 100}]})
    assert [request.path for request in site.log].index("/refunds") < 15
    assert len(site.pages) == 42


async def test_sitemap_is_accepted_as_seed(crawls, serve):
    site = serve({"*": make_page("Fish")})
    site.routes["/fish.xml"] = make_urlset_response(site, ["/1", "/2"])
    _, records = await crawls.run({"seeds": [site.make_url("/fish.xml")]})
    assert sorted(record.url for record in records) == [site.make_url("/1"), site.make_url("/2")]
