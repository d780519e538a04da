"""Plans and their monthly prices, in the ways that pricing pages are built."""

import json

import pytest

from tests.models.local.records.helpers import extract_result, extract_rows, fill_template

PLANS = {"goal": "find subscription prices", "fields": {"plan": "its name", "price": "monthly price"}}
HEADER = "<title>Pricing | Acme</title><nav><a href=/>Home</a><a href=/about>About</a></nav><h1>Pricing</h1>"
FEATURES = (
    "<ul><li>5 projects<li>Email support<li>Extra seats at $2/month each</ul><a href=/go>Get started</a>"
)
ROWS = [("Basic", 9, 90, 7, 12), ("Pro", 29, 290, 24, 39), ("Team", 79, 790, 65, 99)]
"""The name, and the monthly, yearly, monthly if billed yearly, and former price."""
EXPECTED = [("Basic", "$9"), ("Pro", "$29"), ("Team", "$79")]
NO_PRICES = [("Basic", None), ("Pro", None), ("Team", None)]


def make_cards(price, title="<h3>{0}</h3>", rows=ROWS):
    return f"<div>{fill_template(f'<div class=card>{title}{price}{FEATURES}</div>', *rows)}</div>"


def make_table(header, row):
    return f"<table><tr>{header}</tr>{fill_template(f'<tr>{row}</tr>', *ROWS)}</table>"


def make_row(label, cell, row_tag="tr", cell_tag="td"):
    cells = fill_template(f"<{cell_tag}>{cell}</{cell_tag}>", *ROWS)
    return f"<{row_tag}><{cell_tag}>{label}</{cell_tag}>{cells}</{row_tag}>"


LAYOUTS = {
    "cards": make_cards("<p>${1}/mo</p>"),
    "no period": make_cards("<p>${1}</p>"),
    "split elements": make_cards("<div><sup>$</sup><b>{1}</b><span>per user / month</span></div>"),
    "split blocks": make_cards("<div>$</div><div>{1}</div><div>per month</div>"),
    "struck": make_cards("<p><s>${4}/mo</s> ${1}/mo</p>"),
    "struck by class": make_cards("<p><span class=line-through>${4}</span><span>${1}</span>/mo</p>"),
    "struck by external style": make_cards("<p><span class=a>${4}</span> <span class=b>${1}</span>/mo</p>"),
    "was": make_cards("<p>Was ${4}/month</p><p>${1}/month</p>"),
    "yearly first": make_cards("<p class=price>${2}/year</p><p>or ${1}/month</p>"),
    "yearly on the next line": make_cards(
        "<p class=price>${2}</p><p>per year</p><p>${1}</p><p>per month</p>"
    ),
    "labels": make_cards("<p>Yearly: ${2}</p><p>Monthly: ${1}</p>"),
    "terms": make_cards("<dl><dt>Per year<dd>${2}<dt>Per month<dd>${1}</dl>"),
    "billed annually": make_cards("<p class=price>${3}/mo</p><p>billed annually, or ${1} billed monthly</p>"),
    "annual alternative": make_cards("<p class=price>${1}/mo</p><p>or ${3}/mo billed annually</p>"),
    "annual total": make_cards("<p class=price>${1}/mo</p><p>${2} billed annually</p>"),
    "saving": make_cards("<p>Save $5/month</p><p>${1}/month</p><p>+ $49 setup fee</p>"),
    "toggle": make_cards("<p class=annual>${3}/mo</p><p class=monthly hidden>${1}/mo</p>"),
    "toggle by attribute": make_cards("<p>$<span data-monthly={1} data-annual={3}>{3}</span>/mo</p>"),
    "tabs": f"<div id=yearly>{make_cards('<p>${2}')}</div><div id=monthly>{make_cards('<p>${1}')}</div>",
    "introductory price": make_cards("<p>$1 for the first month, then ${1}/month</p>"),
    "usage rate": make_cards("<p>$0.10 per GB</p><p>${1}</p>"),
    "period word in a feature": make_cards("<p>${1}</p><p>Daily backups</p>"),
    "one card built differently": "<section><header><h4>Basic</h4></header><b>$9</b><i>/mo</i></section>"
    + make_cards("<p>${1}/mo</p>", rows=ROWS[1:]),
    "hidden price": make_cards("<p style='display:none'>$1/mo</p><p>${1}/mo</p>"),
    "name above a heading": make_cards("<h2>${1}<small>/mo</small></h2>", title="<div>{0}</div>"),
    "name above a tagline": make_cards(
        "<p>${1}/mo</p>", title="<p>{0}</p><h3>For teams of up to {4} people</h3>"
    ),
    "badge in the name": make_cards("<p>${1}/mo</p>").replace(
        "Pro<", "Pro <span class=badge>Popular</span><"
    ),
    "badge above the name": make_cards("<p>${1}/mo</p>", title="<div>{0}</div>").replace(
        "<div>Pro", "<div>Most popular</div><div>Pro"
    ),
    "price in the heading": make_cards("", title="<h3>{0} – ${1}/month</h3>"),
    "rows": make_table("<th>Plan<th>Users<th>Yearly<th>Monthly", "<td>{0}<td>{4}<td>${2}<td>${1}"),
    "rows with a header of td": make_table("<td>Plan<td>Per year<td>Per month", "<td>{0}<td>${2}<td>${1}"),
    "columns": f"<table>{make_row('', '{0}', cell_tag='th')}{make_row('Setup fee', '${4}')}"
    f"{make_row('Price per year', '${2}')}{make_row('Price per month', '${1}')}</table>",
    "columns with prices in the header": f"<table>{make_row('Feature', '{0}<br>${1}/mo', cell_tag='th')}"
    f"{make_row('Users', '{4}')}{make_row('Overage', '${3}')}</table>",
    "grid": f"<div>{make_row('Plan', '{0}', 'div', 'div')}{make_row('Monthly', '${1}', 'div', 'div')}"
    f"{make_row('Users', '{4}', 'div', 'div')}</div>",
    "headings": fill_template("<h2>{0}</h2><p>For growing teams.</p><p>${1} per month</p>", *ROWS),
    "headings with sentences": fill_template(
        "<h2>{0}</h2><p>It costs ${1} per month, or ${2} per year, and includes {4} projects.</p>", *ROWS
    ),
    "definition list": f"<dl>{fill_template('<dt>{0}<dd>${1} a month', *ROWS)}</dl>",
    "lines": f"<ul>{fill_template('<li>{0}: ${1}/month', *ROWS)}</ul>",
    "line breaks": f"<p>{fill_template('<b>{0}</b> ${1}/month<br>', *ROWS)}</p>",
    "sentences": f"<p>{fill_template('The {0} plan costs ${1} per month. ', *ROWS)}</p>",
    "add-ons": make_cards("<p>${1}/mo</p>")
    + "<h2>Add-ons</h2><ul>"
    + fill_template(
        "<li><h4>{0}</h4><span>${1}/mo</span>",
        *[("Extra storage", 3), ("Dedicated IP", 5), ("Audit log", 8), ("Phone support", 20), ("Backups", 4)],
    )
    + "</ul>",
    "add-ons in equal cards": make_cards("<p>${1}/mo</p>")
    + "<h2>Optional add-ons</h2>"
    + make_cards("<p>${1}/mo</p>", rows=[("Extra storage", 3), ("Dedicated IP", 5)]),
    "contradicting markup": make_cards("<p>${1}/mo</p>")
    + '<script type="application/ld+json">'
    + json.dumps({"@type": "Product", "offers": [{"name": row[0], "price": row[4]} for row in ROWS]})
    + "</script>",
}


@pytest.mark.parametrize("body", LAYOUTS.values(), ids=LAYOUTS)
def test_reads_monthly_prices(body):
    assert extract_rows(PLANS, HEADER + body) == EXPECTED


@pytest.mark.parametrize(
    "body",
    [
        make_cards("<p>${2}/year</p>"),
        make_cards("<p>${2}</p><p>billed annually</p>"),
        make_cards("<p>${2} one-time</p>"),
        "<p>All prices are per year.</p>" + make_cards("<p>${2}</p>"),
        make_table("<th>Plan<th>Annual price", "<td>{0}<td>${2}"),
    ],
)
def test_monthly_price_is_null_if_only_another_period_is_stated(body):
    assert extract_rows(PLANS, HEADER + body) == NO_PRICES


def test_reads_both_periods():
    objective = {
        "goal": "plans",
        "fields": {"plan": "name", "month": "monthly price", "year": "yearly price"},
    }
    assert extract_rows(objective, HEADER + LAYOUTS["yearly first"])[0] == ("Basic", "$9", "$90")


def test_reads_free_and_unpublished_prices():
    body = make_cards("<p>{1}</p>", rows=[("Hobby", "Free"), ("Pro", "$20/mo"), ("Enterprise", "Contact us")])
    assert extract_rows(PLANS, HEADER + body) == [("Hobby", "Free"), ("Pro", "$20"), ("Enterprise", None)]


@pytest.mark.parametrize(
    ("price", "expected"),
    [
        ("{1},90 € / Monat", "9,90 €"),
        ("{1} € HT par mois", "9 €"),
        ("R$ {1},90/mês", "R$ 9,90"),
        ("月額 {1},800円", "9,800円"),
        ("{1}90 ₽ в месяц", "990 ₽"),
        ("CHF {1}.– pro Monat", "CHF 9"),
        ("{1} DH / mois", "9 DH"),
        ("${1}<sup>99</sup>/mo", "$9.99"),
        ("$<b>{1}</b><i>99</i>/mo", None),
    ],
)
def test_reads_price_formats(price, expected):
    assert extract_rows(PLANS, HEADER + make_cards(f"<p>{price}</p>"))[0] == ("Basic", expected)


def test_reads_the_only_plan():
    assert extract_rows(PLANS, HEADER + make_cards("<p>${1}/mo</p>", rows=ROWS[:1])) == EXPECTED[:1]


def test_reads_embedded_json_of_a_page_without_text():
    plans = [
        {"id": f"p{row[1]}", "name": row[0], "yearlyPrice": row[2], "monthlyPrice": row[1]} for row in ROWS
    ]
    body = f'<title>Pricing</title><script type="application/json">{json.dumps({"plans": plans})}</script>'
    assert extract_rows(PLANS, body) == [("Basic", "9"), ("Pro", "29"), ("Team", "79")]


def test_ignores_embedded_prices_that_may_be_cents():
    plans = [{"name": row[0], "price": row[1] * 100} for row in ROWS]
    assert (
        extract_rows(PLANS, f"<title>Pricing</title><script>window.state = {json.dumps(plans)}</script>")
        == []
    )


@pytest.mark.parametrize(
    ("body", "url"),
    [
        (HEADER + LAYOUTS["rows"], "https://example.com/blog/new-prices"),
        (
            f"<article><h1>Our new prices</h1><time>3 May 2019</time>{LAYOUTS['rows']}</article>",
            "https://example.com/a",
        ),
        (
            f"<h1>Our new prices</h1><p>Posted on 3 May 2019 by Ann</p>{LAYOUTS['rows']}",
            "https://example.com/a",
        ),
    ],
)
def test_ignores_prices_in_a_dated_post(body, url):
    assert extract_rows(PLANS, body, url) == []


@pytest.mark.parametrize(
    "body",
    [
        make_cards("<p>${1}</p>", rows=[("Ceramic Mug", 12), ("Logo T-Shirt", 25), ("Canvas Tote Bag", 18)]),
        make_cards("<p>saved ${1} a month</p>", rows=[("Ann Berg", 120), ("Tom Reed", 250), ("Li Na", 80)]),
        make_cards("<p>Raised ${1}M</p>", rows=[("Seed round", 2), ("Series A", 12), ("Series B", 40)]),
        "<p>Plans start at $9/month. <a href=/pricing>See pricing</a></p>",
    ],
)
def test_other_amounts_are_not_plans(body):
    assert extract_rows(PLANS, f"<title>Acme</title><h1>Welcome to Acme</h1>{body}") == []


def test_quote_contains_the_values():
    records = extract_result(PLANS, HEADER + LAYOUTS["columns"]).records
    assert [all(value in record.quote for value in record.data.values()) for record in records] == [True] * 3


@pytest.mark.parametrize(
    "terms", [("Setup fee", "Monthly price"), ("Yearly", "Per month"), ("Jahrespreis", "Monatspreis")]
)
def test_reads_period_from_term_of_definition_list(terms):
    definitions = f"<dl><dt>{terms[0]}<dd>${{2}}<dt>{terms[1]}<dd>${{1}}</dl>"
    assert extract_rows(PLANS, HEADER + make_cards(definitions)) == EXPECTED


@pytest.mark.parametrize(("displayed_price", "expected"), [(29, EXPECTED[:2]), (35, [])])
def test_reads_offers_only_if_the_text_confirms_them(displayed_price, expected):
    offers = [{"name": name, "price": price, "priceCurrency": "USD"} for name, price, *_ in ROWS[:2]]
    markup = f"<script type=application/ld+json>{json.dumps({'offers': offers})}</script>"
    text = f"<p>Join Basic for $9 a month, or get everything in Pro for ${displayed_price} a month.</p>"
    assert extract_rows(PLANS, f"<title>Join Acme</title>{markup}<h1>Join</h1>{text}") == expected


def test_reports_the_value_that_refuses_a_record():
    schema = {"properties": {"plan": {"type": "string"}, "price": {"type": "number", "maximum": 50}}}
    objective = {"goal": PLANS["goal"], "schema": schema | {"required": ["plan", "price"]}}
    (refusal,) = extract_result(objective, HEADER + LAYOUTS["cards"]).refusals
    assert (refusal.field, refusal.value, refusal.is_record_dropped) == ("price", "$79", True)
