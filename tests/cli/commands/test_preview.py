import json

import pytest

from tests.support.command import run_trailhound, run_trailhound_json
from tests.support.site import MockResponse, make_page, make_redirect
from trailhound.pipeline.preview import preview_page
from trailhound.registry import Registry
from trailhound.spec import parse_spec

PLANS_PAGE = make_page(
    "Plans",
    "/other",
    body="<div><h2>Basic</h2><b>$9</b></div><div><h2>Pro\x1b[2J</h2><b>Contact us</b></div>",
)
SELECTORS = {"each": "div", "fields": {"plan": "h2", "price": "b"}}
OBJECTIVE = {
    "name": "plans",
    "goal": "list the plans",
    "schema": {"properties": {"plan": {"type": "string"}, "price": {"type": ["number", "null"]}}},
    "selectors": SELECTORS,
    "done_when": "the Basic plan has a price",
}


async def preview_url(url, objective=OBJECTIVE):
    spec = parse_spec({"seeds": [url], "objectives": [objective]})
    return await preview_page(spec, spec.seeds[0], Registry())


def test_preview_prints_records_refusals_and_selectors_without_storing(serve, tmp_path):
    site = serve({"/": make_redirect("/plans"), "/plans": PLANS_PAGE})
    spec_path = tmp_path / "spec.json"
    spec_path.write_text(json.dumps({"objectives": [OBJECTIVE]}))
    output = run_trailhound("preview", site.make_url(), "--spec", spec_path).stdout
    assert site.pages == ["/", "/plans"]
    assert ["Basic", "9"] in [line.split() for line in output.splitlines()]
    assert "This page meets done_when." in output
    assert "Set to null: price “Contact us”: " in output
    assert json.loads(output.partition("Selectors\n")[2]) == SELECTORS
    assert "\x1b" not in output
    assert not (tmp_path / "home/store.sqlite").exists()

    result = run_trailhound_json("preview", site.make_url(), "--spec", spec_path)["objectives"]["plans"]
    assert [record["data"]["price"] for record in result["records"]] == [9, None]
    assert [(refusal["field"], refusal["value"]) for refusal in result["refusals"]] == [
        ("price", "Contact us")
    ]


@pytest.mark.parametrize(
    ("path", "cause"), [("/private", "robots"), ("/missing", "http_404"), ("/away", "private_address")]
)
async def test_preview_applies_the_rules_of_a_crawl(serve, path, cause):
    other_site = serve({"/": PLANS_PAGE}, host="127.0.0.2")
    robots = MockResponse("User-agent: *\nDisallow: /private", headers={"Content-Type": "text/plain"})
    site = serve(
        {"/robots.txt": robots, "/private": PLANS_PAGE, "/away": make_redirect(other_site.make_url())}
    )
    preview = await preview_url(site.make_url(path))
    assert (preview.fetch_status.cause, preview.objectives) == (cause, {})
    assert "/private" not in site.pages
    assert not other_site.log


async def test_preview_ends_redirect_loop(serve):
    site = serve({"/a": make_redirect("/b"), "/b": make_redirect("/a")})
    assert (await preview_url(site.make_url("/a"))).fetch_status.cause == "too_many_redirects"


async def test_preview_learns_selectors_from_examples_on_another_page(serve):
    site = serve(
        {f"/{name}": make_page(name, body=f"<b>${price}</b>") for price, name in enumerate("ABC", 1)}
    )
    examples = [
        {"url": site.make_url("/A"), "data": {"name": "A", "price": "$1"}},
        {"url": site.make_url("/B"), "data": {"name": "B", "price": "$2"}},
    ]
    preview = await preview_url(site.make_url("/C"), {"name": "lamps", "goal": "lamps", "examples": examples})
    assert [record.data for record in preview.objectives["lamps"].records] == [{"name": "C", "price": "$3"}]
    assert preview.objectives["lamps"].selectors


async def test_preview_of_fields_has_refusals_and_selectors_that_reproduce_records(serve):
    cards = "".join(
        f"<div class=card><h3>{plan}</h3><p class=price>${price}/month</p></div>"
        for plan, price in [("Basic", 9), ("Pro", 29), ("Team", 79)]
    )
    url = serve({"/": make_page("Pricing", body=cards)}).make_url()
    objective = {"name": "plans", "goal": "find subscription prices"}
    fields = {"plan": "its name", "price": "monthly price"}
    detected = (await preview_url(url, objective | {"fields": fields})).objectives["plans"]
    replayed = (await preview_url(url, objective | {"selectors": detected.selectors[0]})).objectives["plans"]
    assert [record.data["price"] for record in detected.records] == ["$9", "$29", "$79"]
    assert [record.data for record in replayed.records] == [record.data for record in detected.records]

    schema = {
        "properties": {"plan": {"type": "string"}, "price": {"type": ["number", "null"], "maximum": 50}}
    }
    (refusal,) = (await preview_url(url, objective | {"schema": schema})).objectives["plans"].refusals
    assert (refusal.field, refusal.value) == ("price", "$79")
