"""One page at several URLs, and error pages with status 200."""

from tests.pipeline.helpers import SELECTOR_OBJECTIVE
from tests.support.crawls import wait_until
from tests.support.objectives import get_plan_names, make_pricing_page, make_spec
from tests.support.site import make_page


def add_canonical(html, href):
    return html.replace("<head>", f'<head><link rel="canonical" href="{href}">')


async def test_duplicates_cost_no_model_call_and_records_name_canonical_url(crawls, serve, model):
    lamp = add_canonical(make_pricing_page("Lamp", Lamp=10), "/products/lamp")
    routes = {
        **dict.fromkeys(["/l?ref=nav", "/products/lamp/", "/products/lamp"], lamp),
        "/products/lamp?variant=2": add_canonical(make_pricing_page("Lamp", Lamp=12), "/products/lamp"),
        "/desk": add_canonical(make_pricing_page("Desk", Same=5), "/"),
        "/chair": add_canonical(make_pricing_page("Chair", Same=5), "/"),
    }
    site = serve({"/": make_page("Home", *routes), **routes})
    result, records = await crawls.run(make_spec(site, model, follow="all"))
    assert get_plan_names(records) == ["Lamp", "Lamp", "Same", "Same"]
    assert [record.url for record in records if record.data["price"] == "$10"] == [
        site.make_url("/products/lamp")
    ]
    assert result["causes"] == {"duplicate": 2} and result["objectives"]["plans"]["items"] == 4
    assert len(model.get_calls("extract")) == 5


async def test_spellings_of_one_url_are_duplicates_despite_changing_line(crawls, serve):
    paths = ["/p/", "/p/index.html", "/p", "/p?id=2"]
    routes = {path: make_pricing_page("Lamp", (path, f"Tip {path}"), Lamp=1) for path in paths}
    site = serve({"/": make_page("Home", *paths), **routes})
    _, records = await crawls.run(make_spec(site, None, SELECTOR_OBJECTIVE, follow="all"))
    assert sorted(record.url for record in records) == [site.make_url("/p"), site.make_url("/p?id=2")]


async def test_revisits_follow_duplicates_that_diverge(crawls, serve):
    paths = ["/p", "/p?variant=1"]
    site = serve(dict.fromkeys(paths, make_pricing_page("Lamp", Lamp=1)))
    spec = {"seeds": list(map(site.make_url, paths)), "objectives": [SELECTOR_OBJECTIVE], "follow": "none"}
    crawl = await crawls.start({**spec, "frontier": {"revisit": {"default": 0.1}}})
    for prices in [(1, 1), (2, 2), (3, 2), (3, 4), (4, 4)]:
        pages = [make_pricing_page("Lamp", Lamp=price) for price in prices]
        site.routes = dict(zip(paths, pages, strict=True))
        expected = sorted({f"${price}" for price in prices})
        await wait_until(
            lambda expected=expected: sorted(record.data["price"] for record in crawl.records()) == expected,
            timeout=20,
        )
    await crawl.stop()
    assert (await crawl.result())["objectives"]["plans"]["items"] == 1


async def test_error_page_in_unlisted_language_is_found_with_one_probe(crawls, serve):
    def serve_error(request):
        return make_page("Hitilafu", "a/b", "c/d", body=f"<p>Ukurasa {request.path} haupatikani hapa.</p>")

    known = serve({"/": make_page("Home", "/x", "/y"), "*": make_page("Page not found", "a/b")})
    unlisted = serve({"/": make_page("Home", "/x/", "/y/"), "*": serve_error})
    result, records = await crawls.run({"seeds": [known.make_url(), unlisted.make_url()]})
    assert sorted(known.pages) == ["/", "/x", "/y"]
    assert sum("probe" in path for path in unlisted.pages) == 1 and len(unlisted.pages) <= 6
    assert [record.data["title"] for record in records] in (["Home"] * 2, ["Home", "Home", "Hitilafu"])
    assert set(result["causes"]) == {"error_page"}


async def test_pages_that_differ_from_error_page_only_in_selected_attributes_keep_records(crawls, serve):
    def serve_shell(request):
        price = f'<meta itemprop="price" content="{request.path[3:]}">' if "/p/" in request.path else ""
        return make_page("Shop", body=f"<p>Everything that we sell ships within two days.</p>{price}")

    site = serve({"/": make_page("Home", "/p/1", "/p/2", "/p/3"), "*": serve_shell})
    objective = {"goal": "prices", "selectors": {"fields": {"price": "[itemprop=price]::attr(content)"}}}
    _, records = await crawls.run(make_spec(site, None, objective, follow="all"))
    assert sorted(record.data["price"] for record in records) == ["1", "2", "3"]
