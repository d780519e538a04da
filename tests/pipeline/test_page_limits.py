"""`max_pages` and `max_pages_per_site` are exact."""

from tests.support.site import MockResponse, make_page, make_redirect, make_titled_page


async def test_max_pages_counts_failures_but_not_redirects_or_retries(crawls, serve):
    flaky_responses = iter([MockResponse(status=500), make_page("At last")])
    missing = {f"/{number}": MockResponse(status=404) for number in range(0, 100, 3)}
    routes = {
        "/1": make_redirect("/hop"),
        "/2": lambda _: next(flaky_responses),
        "/robots.txt": "User-agent: *\nDisallow: /no",
    }
    site = serve(
        {
            "/": make_page("Home", "/no", *(f"/{number}" for number in range(100))),
            **missing,
            **routes,
            "*": make_titled_page,
        }
    )
    result, records = await crawls.run({"seeds": [site.make_url()], "limits": {"max_pages": 10}})
    assert set(site.pages) == {"/", "/hop", *(f"/{number}" for number in range(9))}
    assert (result["ended_by"], len(records)) == ("max_pages", 7)
    assert result["pages"] == {"fetched": 7, "failed": 3, "skipped": 1, "queued": 91}


async def test_max_pages_per_site_limits_each_site_separately(crawls, serve):
    sites = [
        serve({"/": make_page("Home", *(f"/{number}" for number in range(size))), "*": make_titled_page})
        for size in (30, 2, 30)
    ]
    result, _ = await crawls.run(
        {"seeds": [site.make_url() for site in sites], "limits": {"max_pages_per_site": 5}}
    )
    assert [len(site.pages) for site in sites] == [5, 3, 5]
    assert result["ended_by"] == "max_pages"
