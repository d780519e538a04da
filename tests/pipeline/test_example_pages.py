"""Fetching the pages of an objective's `examples`."""

from tests.support.site import make_page, make_redirect


async def test_example_pages_are_fetched_once_and_count_toward_max_pages(crawls, serve):
    def make_product_page(request):
        return make_page(
            f"Lamp {request.path[3:]}", "/p/9", body=f"<p class=price>${request.path[3:]}.50</p>"
        )

    site = serve({"/old": make_redirect("/p/1"), "*": make_product_page})
    examples = [
        {"url": site.make_url("/old"), "data": {"name": "Lamp 1", "price": "$1.50"}},
        {"url": site.make_url("/p/2"), "data": {"name": "Lamp 2", "price": "$2.50"}},
    ]
    spec = {
        "seeds": [site.make_url(f"/p/{number}") for number in (3, 4, 5)],
        "objectives": [{"goal": "lamps", "examples": examples}],
        "follow": "all",
        "limits": {"max_pages": 3},
    }
    _, records = await crawls.run(spec)
    assert site.pages == ["/old", "/p/1", "/p/2", "/p/3"]
    assert sorted(record.data["name"] for record in records) == ["Lamp 1", "Lamp 2", "Lamp 3"]


async def test_unlearned_field_and_site_are_reported_and_the_crawl_continues(crawls, serve):
    body = "<div class=plan><h3>Basic</h3><b>$5</b></div><div class=plan><h3>Pro</h3><b>$15</b></div>"
    vendor, other_vendor = (serve({"/": make_page("Plans", body=body)}) for _ in range(2))
    examples = [
        {"url": vendor.make_url("/"), "data": {"plan": "Basic", "price": "$5", "users": "ten"}},
        {"url": other_vendor.make_url("/gone"), "data": {"plan": "Solo"}},
    ]
    spec = {
        "seeds": [vendor.make_url("/"), other_vendor.make_url("/")],
        "objectives": [{"goal": "plans", "examples": examples}],
        "per_site": True,
        "follow": "none",
    }
    progress, records = await crawls.run(spec)
    assert sorted(record.data["price"] for record in records) == ["$15", "$5"]
    (rejection,) = progress["rejected"]
    assert "'users', 'ten', is not on" in rejection["reason"]
    assert "will give no records: the example page" in rejection["reason"]
