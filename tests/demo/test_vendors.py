import json

import openpyxl

from tests.support.command import run_trailhound
from trailhound.demo import VENDOR_OBJECTIVE, serve_vendor_sites
from trailhound.spec import Selectors

EXPECTED_PRICES = {
    "acorn": {"Basic": "$9", "Basic Plus": "$14", "Pro": "$29"},  # Cards, and old prices in a blog post.
    "birch": {
        "Basic": "£4.50",
        "Family": "£11",
        "Office": "£38",
    },  # Plans in columns, and other amounts.
    "cedar": {"Basic": "$6.00", "Developer": "$18.00", "Agency": "$55.00"},  # Plans in rows.
    "dahlia": {"Basic": "$12", "Growth": "$39"},  # A toggle that shows the yearly prices first.
    "elder": {"Basic": "$7.99", "Complete": "$12.99", "Enterprise": None},  # Struck prices, and "Contact us".
    "fichte": {"Basic": "8,90 €", "Komfort": "19,90 €", "Kanzlei": "1.190,00 €"},  # Definition lists.
    "glycine": {"Essentiel": "15 CHF", "Cabinet": "45 CHF"},  # Both periods, and no Basic plan.
    "hinoki": {"Basic": "980円", "Business": "4,800円"},  # No heading elements.
    "ivy": {"Basic": "$3.99", "Lossless": "$8.99"},  # JSON-LD and prose.
    "juniper": {},  # Amounts, but no prices.
}


def test_crawl_collects_prices_of_ten_vendors_without_generative_model(tmp_path):
    fields = [f"--field={name}:{description}" for name, description in VENDOR_OBJECTIVE["fields"].items()]
    with serve_vendor_sites() as urls:
        (tmp_path / "vendors.csv").write_text("\n".join(["url", *urls]))
        result = run_trailhound(
            *("crawl", "--seeds", "vendors.csv", "--per-site", "--goal", VENDOR_OBJECTIVE["goal"], *fields),
            *("--done-when", VENDOR_OBJECTIVE["done_when"], "-o", "prices.xlsx", "--id", "prices"),
            cwd=tmp_path,
        )
    workbook = openpyxl.load_workbook(tmp_path / "prices.xlsx")
    header, *rows = workbook["Records"].values
    assert header == ("plan", "price", "site", "url", "quote")
    actual = [(site.partition(".")[0], plan, price) for plan, price, site, _, _ in rows]
    expected = [(name, *item) for name, prices in EXPECTED_PRICES.items() for item in prices.items()]
    assert sorted(actual, key=repr) == sorted(expected, key=repr)
    assert all(plan in quote for plan, *_, quote in rows)

    _, *site_rows = workbook["Sites"].values
    for (site, record_count, _, stop_reason, reason), prices in zip(
        site_rows, EXPECTED_PRICES.values(), strict=True
    ):
        assert record_count == len(prices)
        assert (stop_reason == "met") == ("Basic" in prices)
        assert reason == (None if prices else "No record found (pages read: 3).")
        assert f"\n{site} " in result.stdout

    (selectors,) = json.loads(run_trailhound("selectors", "prices").stdout).values()
    sites = {template.site.partition(".")[0] for template in Selectors.model_validate(selectors).templates}
    assert sites == EXPECTED_PRICES.keys() - {"ivy", "juniper"}
