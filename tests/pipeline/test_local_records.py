"""Crawls with the local model's typed records: equal records, corrections, and detected templates."""

import pytest

from tests.models.local.records.helpers import fill_template
from tests.models.local.records.test_misleading_pages import PLANS
from tests.pipeline import test_selector_replay
from tests.support import lamp_shop
from trailhound.models import local
from trailhound.models.local.model import LocalModel
from trailhound.records.types import ExtractionResult

model_server = test_selector_replay.model_server
JOBS = {"name": "jobs", "goal": "open positions", "fields": {"title": "job title", "location": "location"}}


def make_job_list(*jobs, links=""):
    items = fill_template("<li><h3><a href='{0}'>{1}</a></h3><p class=location>{2}</p>", *jobs)
    return f"<title>Careers</title><h1>Careers</h1><ul>{items}</ul>{links}"


async def test_equal_jobs_are_kept_and_repeated_list_is_merged(crawls, serve, caplog):
    nurse, chef = ("Senior Nurse", "Leeds"), ("Head Chef", "London")
    routes = {
        "/": make_job_list(
            ("/jobs/1", *nurse), ("/jobs/2", *nurse), ("/jobs/3", *chef), links="<a href=/more>More</a>"
        ),
        "/more": make_job_list(("/jobs/3?utm_source=more", *chef), ("/jobs/2", *nurse), ("/jobs/4", *nurse)),
    }
    for number, (title, location) in enumerate([nurse, nurse, chef, nurse], start=1):
        routes[f"/jobs/{number}"] = (
            f"<title>{title}</title><h1>{title}</h1><p>Location: {location}<p>Vacancy {number} is open."
        )
    objective = JOBS | {"done_when": "every job has a location"}
    result, records = await crawls.run(
        {"seeds": [serve(routes).make_url()], "objectives": [objective], "follow": "all"}
    )
    assert sorted(tuple(record.data.values()) for record in records) == [chef, nurse, nurse, nurse]
    assert result["objectives"]["jobs"]["items"] == 4
    assert result["objectives"]["jobs"]["warning"].startswith("done_when will stop nothing: 'every'")
    assert result["objectives"]["jobs"]["warning"] in caplog.messages


async def test_disproved_template_loses_its_replayed_records(crawls, serve, monkeypatch):
    extract_records, read_numbers = LocalModel.extract_records, []

    def extract_first_products(model, objective, page):
        """Find records only on pages 1 to 20, so that the first spot check disagrees."""
        if (number := page.url.rpartition("/")[2]).isdecimal():
            read_numbers.append(int(number))
        is_found = number.isdecimal() and int(number) <= 20
        return extract_records(model, objective, page) if is_found else ExtractionResult([])

    monkeypatch.setattr(LocalModel, "extract_records", extract_first_products)
    objective = {"name": "lamps", "goal": "list the lamps and their prices", "fields": lamp_shop.FIELDS}
    site = serve(lamp_shop.make_product_pages(44))
    spec = {
        "seeds": [site.make_url()],
        "objectives": [objective],
        "follow": "all",
        "fetch": {"concurrency": 2},
    }
    result, records = await crawls.run(spec)
    prices = {record.data["name"]: record.data["price"] for record in records}
    assert prices == test_selector_replay.get_expected_prices(range(1, 21))
    assert result["objectives"]["lamps"]["items"] == len(records) == 20
    assert max(read_numbers[: read_numbers.index(20)]) > 25  # Page 20 was replayed, and read only later.


@pytest.mark.parametrize(("is_installed", "call_count"), [(True, 2), (False, 6)])
async def test_detected_list_is_replayed_after_model_confirms_one_page(
    crawls, serve, model_server, monkeypatch, tmp_path, is_installed, call_count
):
    local.install_model()
    if not is_installed:
        monkeypatch.setenv("TRAILHOUND_MODELS", str(tmp_path / "models"))
    site = serve(lamp_shop.make_list_pages(7, rows=7))
    prices, _ = await test_selector_replay.crawl_shop(crawls, site, model_server, seed="/list/1")
    assert prices == test_selector_replay.get_expected_prices(range(1, 50))
    assert len(model_server.get_calls("extract")) - call_count in (0, 1)  # The last page has no `Next` link.
    assert not (tmp_path / "models").exists()


async def test_detected_list_is_not_replayed_if_model_finds_other_records(crawls, serve, model_server):
    model_server.extract = lambda call: lamp_shop.extract_products(call)[1:]
    site = serve(lamp_shop.make_list_pages(3, rows=5))
    prices, selectors = await test_selector_replay.crawl_shop(crawls, site, model_server, seed="/list/1")
    assert (len(prices), selectors, len(model_server.get_calls("extract"))) == (12, {}, 3)


async def test_support_tiers_are_not_replayed_as_plans(crawls, serve):
    headings = [*(f"Pricing {number}" for number in range(1, 11)), "Support plans"]
    card = "<div class=card><h3>{}</h3><p>${}/month</p></div>"
    routes = {
        f"/{index}": f"<h1>{heading}</h1>{fill_template(card, ('Basic', index + 1), ('Pro', index + 50))}"
        f"<a href=/{min(index + 1, 10)}>Next</a>"
        for index, heading in enumerate(headings)
    }
    _, records = await crawls.run(
        {"seeds": [serve(routes).make_url("/0")], "objectives": [PLANS], "follow": "all"}
    )
    prices = [record.data["price"] for record in records if record.data["plan"] == "Basic"]
    assert prices == [f"${number}" for number in range(1, 11)]
