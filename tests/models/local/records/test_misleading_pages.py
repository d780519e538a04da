"""Pages with a plausible value that is not the requested one."""

import pytest

from tests.models.local.records.helpers import extract_result, extract_rows, fill_template

PLANS = {"goal": "find subscription prices", "fields": {"plan": "its name", "price": "monthly price"}}
PRODUCTS = {"goal": "list the products", "fields": {"name": "product name", "price": "price"}}
JOBS = {
    "goal": "open positions",
    "fields": {"title": "job title", "location": "location", "salary": "salary"},
}
PEOPLE = {"goal": "team members", "fields": {"name": "full name", "role": "job title", "phone": "phone"}}
NO_PRICES = [None, None, None]
PRICES = ["$9", "$19", "$49"]


def make_plan_page(price_markup, before="", after=""):
    template = f"<div class=card><h3>{{0}}</h3>{price_markup}<a href=/buy>Choose</a></div>"
    cards = fill_template(template, ("Basic", 9), ("Pro", 19), ("Team", 49))
    return f"<title>Pricing</title><h1>Pricing</h1>{before}<div>{cards}</div>{after}"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (make_plan_page("<p>${1}</p>", after="<p>All prices are per year, excluding VAT."), NO_PRICES),
        (make_plan_page("<p>${1}</p>", after="<p>Prices drop by 20% on annual plans."), PRICES),
        (
            make_plan_page("<p>${1}</p>", "<button>Monthly</button><button class=active>Yearly</button>"),
            NO_PRICES,
        ),
        (
            make_plan_page("<p>${1}</p>", "<button class=active>Monthly</button><button>Yearly</button>"),
            PRICES,
        ),
        (make_plan_page("<p>£{1} p.a.</p>"), NO_PRICES),
        (
            make_plan_page("<div>$</div><div>{1}</div><div>.99</div><div>/month</div>"),
            ["$9.99", "$19.99", "$49.99"],
        ),
    ],
    ids=["footnote", "discount note", "yearly toggle", "monthly toggle", "abbreviation", "cents in a block"],
)
def test_reads_monthly_price_from_its_context(page, expected):
    assert extract_rows(PLANS, page) == list(zip(["Basic", "Pro", "Team"], expected, strict=True))


def test_refuses_prices_that_are_all_zero():
    result = extract_result(PLANS, make_plan_page("<p>$<span>0</span>/mo</p>"))
    assert [record.data["price"] for record in result.records] == NO_PRICES
    assert {(refusal.field, refusal.value) for refusal in result.refusals} == {("price", "$0")}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "<div><h1>Oak Desk</h1><p class=price>Out of stock</div><h2>Recently viewed</h2><ul>"
            + fill_template(
                "<li><h3><a href={0}>{0} Lamp</a></h3><p class=price>${1}.00</p>", ("Beta", 20), ("Gamma", 30)
            ),
            [("Oak Desk", None)],
        ),
        (
            "<main><h1>Oak Desk</h1><p>A solid desk.</main>"
            "<aside><p>MSRP: $400<p>Our price: $329</p><button>Add to cart</button></aside>",
            [("Oak Desk", "$329")],
        ),
        ("<h1>Oak Desk</h1><p>Our first batch sold out in a day.", []),
    ],
    ids=["sold out", "sidebar", "news"],
)
def test_reads_only_the_product_of_the_page(body, expected):
    assert extract_rows(PRODUCTS, f"<title>Oak Desk</title>{body}") == expected


@pytest.mark.parametrize(("salary_markup", "salary"), [("<p>Salary: £38,000 a year", "£38,000"), ("", None)])
def test_reads_job_from_sidebar_and_ignores_bonus(salary_markup, salary):
    page = (
        "<title>Senior Nurse</title><main><h1>Senior Nurse</h1><p>We offer a $5,000 signing bonus.</main>"
        f"<div class=sidebar><p>Location: Leeds{salary_markup}</div>"
    )
    assert extract_rows(JOBS, page) == [("Senior Nurse", "Leeds", salary)]


def test_keeps_salary_ranges_and_refuses_employment_type_as_location():
    rows = [("Backend Engineer", "Berlin", "60.000-80.000 €"), ("Barista", "London", "$18–22")]
    template = "<li><a href='/{0}'>{0}</a> <span>{1}</span> <span>{2}</span>"
    items = fill_template(template, *rows, ("Accountant", "Full-time", "£45,000"))
    assert extract_rows(JOBS, f"<h1>Careers</h1><ul>{items}</ul>") == [*rows, ("Accountant", None, "£45,000")]


def test_offices_are_not_jobs():
    offices = ("Sales office", "Berlin"), ("Headquarters", "London"), ("Support centre", "Paris")
    items = fill_template("<li><h3>{}</h3><p>{}", *offices)
    assert extract_rows(JOBS, f"<h1>Careers</h1><p>No open positions.<h2>Our offices</h2><ul>{items}") == []


def test_ignores_fax_numbers_and_recruitment_card():
    cards = fill_template(
        "<div class=member><h3>{}</h3><p>{}</p><p>{}</p></div>",
        ("Ana Ruiz", "Chief Executive", "Fax: +1 555 010 0199"),
        ("Li Wei", "Engineer", "Tel: +1 555 010 0100"),
        ("Tom Berg", "Designer", "Fax +1 555 010 0198, Tel +1 555 010 0101"),
        ("Join us", "We are hiring", ""),
    )
    assert extract_rows(PEOPLE, f"<h1>Our team</h1><div>{cards}</div>") == [
        ("Ana Ruiz", "Chief Executive", None),
        ("Li Wei", "Engineer", "+1 555 010 0100"),
        ("Tom Berg", "Designer", "+1 555 010 0101"),
    ]


@pytest.mark.parametrize(
    "price_markup",
    [
        "<p>${1}/mo<p>Pay annually: $5/mo</p>",
        "<p>${1} per user per month, excl. VAT. With annual billing $5 per month</p>",
        "<p>Billed annually: $5/mo<p>Billed monthly: ${1}/mo</p>",
        "<p>$5/mo billed annually ${1}/mo billed monthly</p>",
        "<p>$5/mo<p>Billed annually (${1} if billed monthly)</p>",
        "<p>${1} pro Monat<p>zzgl. MwSt. Bei jährlicher Zahlung $5 pro Monat</p>",
        "<p>$5 pro Monat<p>bei jährlicher Zahlung, ${1} bei monatlicher Zahlung</p>",
        "<p>$5/mes con pago anual<p>${1}/mes</p>",
        "<p>Annual<p>$5/mo<p>Monthly<p>${1}/mo</p>",
        "<p>Yearly: $5/mo<p>Monthly: ${1}/mo</p>",
        "<p>$5/mo (annual)<p>${1}/mo (monthly)</p>",
        "<p>$5/mo with a 12-month term<p>${1}/mo with no contract</p>",
        "<p>Includes $5/month of usage<p>${1}/mo</p>",
        "<p>Renews at $99/mo<p>${1}/mo</p>",
        "<p>First month $1<p>then ${1}/month</p>",
    ],
)
def test_chooses_price_that_is_billed_monthly(price_markup):
    assert [price for _, price in extract_rows(PLANS, make_plan_page(price_markup))] == PRICES


@pytest.mark.parametrize(
    "terms", [" all’anno", " / 3 mo", " Jahresbeitrag", "<p>Lifetime access", "<p>Pay once, use forever"]
)
def test_price_for_other_period_is_not_monthly(terms):
    rows = extract_rows(PLANS, make_plan_page(f"<p>€{{1}}{terms}</p>"))
    assert rows == [("Basic", None), ("Pro", None), ("Team", None)]


def test_reads_monthly_column_after_annual_column():
    rows = fill_template("<tr><td>{}<td>${}/mo<td>${}/mo", ("Basic", 7, 9), ("Pro", 15, 19), ("Team", 39, 49))
    page = f"<h1>Pricing</h1><table><tr><th>Plan<th>Annual<th>Monthly{rows}</table>"
    assert [price for _, price in extract_rows(PLANS, page)] == PRICES
