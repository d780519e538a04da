"""Lists other than plans, pages that describe one record, and schemas."""

import json
from datetime import date

import pytest
from pydantic import BaseModel, Field

from tests.models.local.records.helpers import extract_result, extract_rows, fill_template

PRODUCTS = {"goal": "list the products", "fields": {"name": "product name", "price": "current price"}}
JOBS = {
    "goal": "open positions",
    "fields": {"title": "job title", "company": "employer", "place": "where it is"},
}
PEOPLE = {"goal": "Who is on the team?", "fields": {"name": "full name", "role": "what they do"}}
EVENTS = {"goal": "upcoming events", "fields": {"event": "its name", "when": "date", "venue": "where"}}
CONTACTS = {"goal": "contact details", "fields": {"email": "email address", "phone": "phone number"}}

PRODUCT_ROWS = [("Alpha Lamp", "$10.00"), ("Beta Chair", "$20.00"), ("Gamma Rug", "$30.00")]
JOB_ROWS = [
    ("Frontend Developer", "Kitewire", "Lisbon, Portugal"),
    ("Payroll Specialist", "Holm & Sons", "Remote"),
    ("Site Reliability Engineer", "Bluepeak", "Denver, CO"),
]
PEOPLE_ROWS = [
    ("Ines Duarte", "Chief Executive"),
    ("Paul Okafor", "Lead Engineer"),
    ("Mei Sato", "Recruiter"),
]
EVENT_ROWS = [
    ("Winter Choir Concert", "12 December 2027", "St Mary's Church"),
    ("Repair Café", "9 January 2028", "Community Centre"),
    ("Beekeeping for Beginners", "4 March 2028", "Botanic Garden"),
]
PRODUCT_LIST = (
    f"<ul>{fill_template('<li><h3><a href="/p/{0}">{0}</a></h3><p class=price>{1}</p>', *PRODUCT_ROWS)}</ul>"
)


def make_json_ld(**entity):
    return f'<script type="application/ld+json">{json.dumps({"@type": "Product"} | entity)}</script>'


LISTS = {
    "product cards": (PRODUCTS, PRODUCT_LIST, PRODUCT_ROWS),
    "job cards": (
        JOBS,
        fill_template("<div><a href=/j>{0}</a><p>{1}</p><i>Full-time</i><i>{2}</i></div>", *JOB_ROWS),
        JOB_ROWS,
    ),
    "job lines": (
        JOBS,
        fill_template("<div><h3>{0}</h3><p>{1} · {2} · 3 days ago</p></div>", *JOB_ROWS),
        JOB_ROWS,
    ),
    "job table": (
        JOBS,
        f"<table><tr><th>Firm<th>Office<th>Role{fill_template('<tr><td>{1}<td>{2}<td>{0}', *JOB_ROWS)}",
        JOB_ROWS,
    ),
    "job labels": (
        JOBS,
        fill_template("<h3>{0}</h3><p>Location: {2}</p><p><b>Company:</b> {1}</p>", *JOB_ROWS),
        JOB_ROWS,
    ),
    "people cards": (
        PEOPLE,
        fill_template(
            "<div><h5>{1}</h5><h4>{0}</h4><p>Likes hiking and good coffee.</p></div>", *PEOPLE_ROWS
        ),
        PEOPLE_ROWS,
    ),
    "people lines": (PEOPLE, f"<ul>{fill_template('<li>{0}, {1}', *PEOPLE_ROWS)}</ul>", PEOPLE_ROWS),
    "event cards": (
        EVENTS,
        fill_template("<article><h4>{1}</h4><h3>{0}</h3><p>7 pm</p><p>{2}</p></article>", *EVENT_ROWS),
        EVENT_ROWS,
    ),
    "event lines": (EVENTS, f"<ul>{fill_template('<li>{1} – {0} – {2}', *EVENT_ROWS)}</ul>", EVENT_ROWS),
}


@pytest.mark.parametrize(("objective", "body", "expected"), LISTS.values(), ids=LISTS)
def test_reads_list(objective, body, expected):
    assert extract_rows(objective, f"<h1>Acme</h1><main>{body}</main>") == expected


@pytest.mark.parametrize(
    "objective", [PRODUCTS, JOBS, PEOPLE, EVENTS], ids=lambda objective: objective["goal"]
)
def test_list_of_another_type_gives_no_record(objective):
    bodies = [body for other, body, _ in LISTS.values() if other is not objective]
    assert [extract_rows(objective, f"<h1>Acme</h1><main>{body}</main>") for body in bodies] == [[]] * len(
        bodies
    )


def test_chooses_among_the_lists_of_one_page():
    body = "".join(
        f"<section>{LISTS[name][1]}</section>" for name in ("job cards", "people cards", "event cards")
    )
    assert [extract_rows(objective, body) for objective in (JOBS, PEOPLE, EVENTS)] == [
        JOB_ROWS,
        PEOPLE_ROWS,
        EVENT_ROWS,
    ]


def test_matches_fields_to_headers_in_another_language():
    rows = [("Frankreich", "Paris", "68"), ("Spanien", "Madrid", "48"), ("Polen", "Warschau", "37")]
    cells = fill_template("<tr><td>{}<td>{}<td>{}", *rows)
    body = f"<table><tr><th>Land<th>Hauptstadt<th>Einwohner{cells}</table>"
    fields = {"country": "country name", "capital": "capital city", "population": "number of inhabitants"}
    assert extract_rows({"goal": "list the countries", "fields": fields}, body) == rows


def test_reads_quotes_and_authors():
    rows = [
        ("“The best way to find out is to try it and see what happens next.”", "Ada Marsh"),
        ("“Nobody ever finished a garden, and nobody ever should want to.”", "Hugo Lindqvist"),
        ("“A map is only a rumour until you have walked the ground yourself.”", "Rosa Ibarra"),
    ]
    body = "<h1>Quotes</h1>" + fill_template(
        "<div class=quote><p>{}</p><p>by <small>{}</small></p></div>", *rows
    )
    assert (
        extract_rows(
            {"goal": "collect quotes", "fields": {"text": "the quote", "author": "who said it"}}, body
        )
        == rows
    )


def test_field_that_the_page_does_not_state_is_null():
    objective = PRODUCTS | {
        "fields": PRODUCTS["fields"] | {"weight": "weight", "brand": "brand", "sku": "SKU"}
    }
    assert extract_rows(objective, PRODUCT_LIST) == [(*row, None, None, None) for row in PRODUCT_ROWS]


def test_url_field_is_the_same_in_a_list_and_on_the_page_of_the_record():
    objective = PRODUCTS | {"fields": PRODUCTS["fields"] | {"url": "link to the product"}}
    url = "https://example.com/p/Alpha%20Lamp"
    detail = "<h1>Alpha Lamp</h1><p class=price>$10.00</p><button>Add to cart</button>"
    assert (
        extract_rows(objective, PRODUCT_LIST)[:1]
        == extract_rows(objective, detail, url)
        == [(*PRODUCT_ROWS[0], url)]
    )


@pytest.mark.parametrize(
    "price",
    [
        "<p class=price>$45.00</p>",
        "<p>Free shipping over $50</p><p><del>$60.00</del> <ins>$45.00</ins></p><p>You save $15.00</p>",
        "<p><span class=listprice>$60.00</span> Sale: $45.00</p><p>or 4 payments of $11.25</p>",
        "<p class=price>$45.00</p>" + make_json_ld(name="Delta Desk", offers={"price": "60.00"}),
        "<p><s>$60.00</s> $45.00</p>" + make_json_ld(name="Delta Desk", offers={"price": "60.00"}),
    ],
)
def test_product_page_gives_its_own_current_price(price):
    body = (
        f"<title>Delta Desk | Shop</title><div><h1>Delta Desk</h1>{price}</div><h2>Related</h2>{PRODUCT_LIST}"
    )
    assert extract_rows(PRODUCTS, body) == [("Delta Desk", "$45.00")]


def test_markup_supplies_what_the_page_does_not_display():
    markup = make_json_ld(name="Delta Desk", sku="D-4", offers={"price": 45.5, "priceCurrency": "EUR"})
    objective = PRODUCTS | {"fields": PRODUCTS["fields"] | {"sku": "SKU"}}
    assert extract_rows(objective, f"<h1>Delta Desk</h1>{markup}") == [("Delta Desk", "45.50 EUR", "D-4")]


def test_reads_the_page_of_one_job():
    body = "<h1>Payroll Specialist</h1><dl><dt>Company<dd>Holm & Sons<dt>Location<dd>Remote</dl>"
    assert extract_rows(JOBS, body) == JOB_ROWS[1:2]


def test_reads_contacts():
    body = "<h1>Contact</h1><p>Fax: 020 7946 0001<br>Tel: 020 7946 0000</p><p>Write to hi@example.com.</p>"
    assert extract_rows(CONTACTS, body) == [("hi@example.com", "020 7946 0000")]


class Product(BaseModel):
    name: str
    price: float = Field(le=25)
    in_stock: bool | None = None
    tags: list[str] = []


def test_converts_to_the_types_of_a_class_and_counts_refusals():
    card = "<li><h3>{0}</h3><p>{1}</p><p>In stock</p><p class=tags><a>home</a> <a>new</a></p>"
    result = extract_result(
        {"goal": "products", "schema": Product}, f"<ul>{fill_template(card, *PRODUCT_ROWS)}</ul>"
    )
    assert [record.data for record in result.records] == [
        {"name": "Alpha Lamp", "price": 10, "in_stock": True, "tags": ["home", "new"]},
        {"name": "Beta Chair", "price": 20, "in_stock": True, "tags": ["home", "new"]},
    ]
    assert result.rejected_count == 1


class Event(BaseModel):
    name: str
    day: date


def test_converts_dates():
    rows = extract_rows({"goal": "events", "schema": Event}, LISTS["event cards"][1])
    assert rows[0] == ("Winter Choir Concert", "2027-12-12")


@pytest.mark.parametrize(
    "body",
    ["", "<p>$", "<table><tr><td colspan=x>$1<tr>", "<div>" * 230 + "$1", make_json_ld(name=[[]], offers=7)],
)
def test_degenerate_page_gives_no_record(body):
    assert [extract_rows(objective, f"<html><body>{body}") for objective in (PRODUCTS, JOBS, CONTACTS)] == [
        []
    ] * 3


def test_reads_the_only_item_of_a_list():
    body = "<h1>Careers</h1><div><h3>Payroll Specialist</h3><p>Company: Holm & Sons</p><p>Remote</p></div>"
    assert extract_rows(JOBS, body) == JOB_ROWS[1:2]


def test_banner_between_items_does_not_end_the_list():
    body = PRODUCT_LIST.replace("$20.00</p>", "$20.00</p><li><div><h2>You may also like</h2></div>")
    assert extract_rows(PRODUCTS, body) == PRODUCT_ROWS


def test_long_list_of_lines_is_read_to_its_end():
    rows = [(f"Desk Lamp {index}", f"${index + 1}.50") for index in range(400)]
    assert extract_rows(PRODUCTS, f"<p>{fill_template('<b>{}</b> {}<br>', *rows)}</p>") == rows
