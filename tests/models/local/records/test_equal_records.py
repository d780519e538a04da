"""Items with equal values: two things, or one thing that is shown twice."""

import pytest

from tests.models.local.records.helpers import extract_rows, fill_template
from tests.models.local.records.test_misleading_pages import PLANS, PRODUCTS
from trailhound.extraction.record_origins import get_link_key
from trailhound.extraction.replay.verification import learn_exact_selectors
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page

LAMP, DESK = ("Desk Lamp", "$20.00"), ("Oak Table", "$300.00")
CARD = "<li><a href='{2}'>{0}</a><p class=price>{1}</p>"


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (fill_template(CARD, (*LAMP, "/1"), (*DESK, "/2"), (*LAMP, "/3")), [LAMP, DESK, LAMP]),
        (fill_template(CARD, (*LAMP, "/1"), (*DESK, "/2"), (*LAMP, "/1?ref=top")), [LAMP, DESK]),
        (fill_template("<li><h3>{}</h3><p class=price>{}</p>", LAMP, DESK, LAMP, DESK), [LAMP, DESK]),
        (f"<table>{fill_template('<tr><td>{}<td>{}', LAMP, DESK, LAMP)}</table>", [LAMP, DESK, LAMP]),
        (2 * f"<table>{fill_template('<tr><td>{}<td>{}', LAMP, DESK)}</table>", [LAMP, DESK]),
    ],
    ids=["two links", "one link", "carousel", "table", "table shown twice"],
)
def test_equal_items_of_one_page(items, expected):
    assert extract_rows(PRODUCTS, f"<h1>Products</h1><ul>{items}</ul>") == expected


@pytest.mark.parametrize(
    ("first_url", "second_url", "is_equal"),
    [
        ("/collections/sale/products/desk-lamp", "https://a.example/products/desk-lamp?variant=2", True),
        ("/desk-lamp", "/desk-lamp/reviews", True),
        ("/item/7/desk-lamp", "/item/8/desk-lamp", False),
        ("/show.php?id=7&category_id=1", "/show.php?id=7&category_id=2", True),
        ("/show.php?id=7", "/show.php?id=8", False),
    ],
)
def test_link_key_ignores_category_and_referrer(first_url, second_url, is_equal):
    assert (get_link_key(first_url, "Desk Lamp") == get_link_key(second_url, "Desk Lamp")) is is_equal


def test_selectors_of_only_priced_plan_do_not_contain_its_name():
    cards = fill_template("<div><h3>{}</h3><p>{}</p></div>", ("Basic", "$9/month"), ("Pro", "Contact us"))
    page = parse_page("https://example.com/", f"<div>{cards}</div>".encode(), "text/html")
    samples = [(page, [{"plan": "Basic", "price": "$9"}, {"plan": "Pro", "price": None}])]
    verified = learn_exact_selectors(Objective.model_validate(PLANS), samples, samples)
    assert "Basic" not in verified.selectors.model_dump_json()
