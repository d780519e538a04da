"""Runs the commands and specs of docs/recipes.md against local sites, substituting only the origins."""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import openpyxl
import pytest
from temporalio.client import Client

from tests.support.command import COMMAND, TIMEOUT_SECONDS, read_records
from tests.support.lamp_shop import get_product_name, get_product_price, make_product_page
from tests.support.login_site import LoginSite
from tests.support.site import MockResponse, make_page
from tests.test_docs import FENCE_PATTERN

RECIPES_PAGE = Path(__file__).parents[1] / "docs/recipes.md"
EXAMPLE_ORIGIN_PATTERN = re.compile(r"https://(\w+)\.example\b")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_recipe(title, **sites):
    """Write the recipe's specs to the working directory, and return its shell blocks.

    Each origin `https://NAME.example` is replaced by that of `sites[NAME]`.
    """
    section = RECIPES_PAGE.read_text().split(f"\n## {title}\n")[1].partition("\n## ")[0]
    section = EXAMPLE_ORIGIN_PATTERN.sub(lambda match: sites[match[1]].origin, section)
    scripts = []
    for language, _, text in FENCE_PATTERN.findall(section):
        if language == "sh":
            scripts.append(text)
        else:
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
    return scripts


def run_script(script, **variables):
    """Run a shell block with additional environment variables, and return its standard output."""
    result = subprocess.run(
        ["bash", "-ec", f'trailhound() {{ {shlex.join(COMMAND)} "$@"; }}\n{script}'],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def read_csv_columns(path, *columns):
    with Path(path).open(newline="") as file:
        return sorted(tuple(row[column] for column in columns) for row in csv.DictReader(file))


def make_vendor_routes(prices):
    cards = "".join(
        f'<div class="plan"><h3>{plan}</h3><p class="price">{price} per month</p></div>'
        for plan, price in prices.items()
    )
    return {
        "/": make_page("Home", ("/about", "About us"), ("/pricing", "Pricing")),
        "/about": make_page("About us", body="<p>We started in a garage.</p>"),
        "/pricing": make_page("Pricing", body=f"<section>{cards}</section>"),
    }


def make_listing_routes(prices):
    """Return the routes of a two-page listing. `prices` maps a product's number to its price."""
    cards = [
        f'<li class="card"><h3><a href="/lamps/{number}">{get_product_name(number)}</a></h3>'
        f'<span class="price">{price}</span></li>'
        for number, price in prices.items()
    ]
    next_link = '<a rel="next" href="/lamps?page=2">Next</a>'
    return {
        "/lamps": make_page("Lamps", "/about", body=f"<ul>{''.join(cards[:3])}</ul>{next_link}"),
        "/lamps?page=2": make_page("Lamps", body=f"<ul>{''.join(cards[3:])}</ul>"),
    }


def test_vendor_prices_recipe_collects_plans_of_each_site(serve):
    one = serve(make_vendor_routes({"Basic": "$9", "Team": "$29", "Business": "$79"}))
    two = serve(make_vendor_routes({"Basic": "$12", "Pro": "$35", "Scale": "$99"}), host="127.0.0.2")
    (script,) = load_recipe("Vendor prices", one=one, two=two)
    run_script(script)

    workbook = openpyxl.load_workbook("prices.xlsx")
    header, *rows = workbook.worksheets[0].values
    records = [dict(zip(header, row, strict=True)) for row in rows]
    basic_prices = {record["url"]: record["price"] for record in records if record["plan"] == "Basic"}
    assert basic_prices == {one.make_url("/pricing"): "$9", two.make_url("/pricing"): "$12"}
    assert len(records) == 6
    assert ["met" in row for row in workbook["Sites"].values] == [False, True, True]


def test_shop_recipe_joins_listing_and_product_pages(serve):
    prices = {number: get_product_price(number) for number in range(1, 6)}
    products = {f"/lamps/{n}": make_product_page(n, f'<p class="sku">SKU-{n}</p>') for n in prices}
    shop = serve(make_listing_routes(prices) | products)
    (script,) = load_recipe("A shop, from listing and product pages", shop=shop)
    run_script(script)

    expected = sorted((get_product_name(number), price, f"SKU-{number}") for number, price in prices.items())
    assert read_csv_columns("products.csv", "name", "price", "sku") == expected
    assert "/about" not in shop.pages


async def test_price_monitor_recipe_reports_changes_and_creates_schedule(serve, temporal_address):
    prices = {number: get_product_price(number) for number in range(1, 6)}
    shop = serve(make_listing_routes(prices))
    crawl_script, check_script, schedule_script = load_recipe("A daily price monitor", shop=shop)
    run_script(crawl_script)

    shop.routes = make_listing_routes(prices | {5: "$1.50", 6: "$20.00"})
    output = run_script(check_script)
    assert "$1.50" in output and get_product_name(6) in output and get_product_name(1) not in output

    run_script(schedule_script, TEMPORAL_ADDRESS=temporal_address)
    schedule = (await Client.connect(temporal_address)).get_schedule_handle("prices")
    (interval,) = (await schedule.describe()).schedule.spec.intervals
    await schedule.delete()
    assert interval.every.days == 1
    assert read_csv_columns("changes.csv", "change") == [("added",), ("changed",)]


def test_retrieval_recipe_writes_pages_and_answers_question(serve):
    topics = {
        "Power": "The sensor's battery lasts about 18 months, and is replaced without tools.",
        "Mounting": "Push the probe into the soil up to the mark, away from the edge of the pot.",
    }
    routes = {f"/{title}": make_page(title, body=f"<p>{text}</p>") for title, text in topics.items()}
    docs = serve({"/": make_page("Manual", *routes), **routes})
    crawl_script, ask_script = load_recipe("A site for retrieval", docs=docs)
    run_script(crawl_script)

    files = [path.read_text() for path in Path("pages").rglob("*.md")]
    assert len(files) == 3
    assert all(any(text in file for file in files) for text in topics.values())
    output = run_script(ask_script)
    assert re.search(r"/Power|/Mounting", output)[0] == "/Power" and "18 months" in output
    assert set(docs.hits.values()) == {1}


def test_api_recipe_sends_token_and_follows_cursor(serve):
    def respond(request):
        if request.headers.get("authorization") != "Bearer your-token":
            return MockResponse(status=401)
        start = int(request.path.partition("cursor=c")[2].partition("&")[0] or 0)
        orders = [{"id": n, "customer": {"name": f"Customer {n}"}, "total": n + 0.5} for n in range(5)]
        body = {"data": orders[start : start + 2], "next_cursor": f"c{start + 2}" if start < 4 else None}
        return MockResponse(json.dumps(body), headers={"Content-Type": "application/json"})

    (script,) = load_recipe("An API", api=serve({"*": respond}))
    run_script(script)

    expected = [{"id": n, "customer": f"Customer {n}", "total": n + 0.5} for n in range(5)]
    assert [record["data"] for record in read_records("orders.jsonl")] == expected


class InvoiceSite(LoginSite):
    """A `LoginSite` whose invoice pages each have one table row."""

    def get_response(self, request):
        response = super().get_response(request)
        response.body = re.sub(
            r"<p>Total of order (\d+)\..*?</p>",
            r'<table><tr class="invoice"><td class="number">\1</td><td class="total">$1\1</td></tr></table>',
            response.body,
        )
        return response


def test_login_recipe_collects_invoices_with_one_sign_in():
    with InvoiceSite(page_count=3) as account:
        account.password = "your password"
        (script,) = load_recipe("Behind a login", account=account)
        run_script(script)

    assert read_csv_columns("invoices.csv", "number", "total") == [("0", "$10"), ("1", "$11"), ("2", "$12")]
    assert account.submission_count == 1
    assert "/leave" not in account.pages
