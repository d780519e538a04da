"""Lists that resemble the records, but are about something else or are another vendor's."""

import pytest

from tests.models.local.records.helpers import extract_rows, fill_template
from tests.models.local.records.test_misleading_pages import JOBS, PEOPLE, PLANS, PRODUCTS

CARD = "<div class=card><h3>{}</h3><p>${}/month</p></div>"
OWN_PLANS = f"<div>{fill_template(CARD, ('Starter', 12), ('Growth', 39))}</div>"
OWN_ROWS = [("Starter", "$12"), ("Growth", "$39")]
OTHER_TIERS = f"<div>{fill_template(CARD, ('Basic', 5), ('Standard', 50), ('Premium', 400))}</div>"
UNRELATED_HEADINGS = [
    "Support plans",
    "Need extra help?",
    "Livelli di assistenza tecnica",
    "Add-ons",
    "What competitors cost",
    "Acme vs Globex",
    "How Acme compares",
    "The 5 best Globex alternatives",
]


@pytest.mark.parametrize("heading", UNRELATED_HEADINGS)
def test_unrelated_page_has_no_plans(heading):
    assert extract_rows(PLANS, f"<title>{heading} | Acme</title><h1>{heading}</h1>{OTHER_TIERS}") == []


@pytest.mark.parametrize("heading", [*UNRELATED_HEADINGS, "Options"])
@pytest.mark.parametrize("markup", ["<h2>{}</h2>{}", "<section><header><h2>{}</h2><p>Optional.</header>{}"])
def test_unrelated_section_of_pricing_page_has_no_plans(heading, markup):
    assert (
        extract_rows(PLANS, f"<h1>Pricing</h1>{OWN_PLANS}{markup.format(heading, OTHER_TIERS)}") == OWN_ROWS
    )


@pytest.mark.parametrize(
    "introduction",
    [
        "<h1>Compare plans</h1>",
        "<h1>Starter vs Growth</h1>",
        "<h1>Monthly or Yearly?</h1>",
        "<h1>Plans that support your growth</h1>",
        "<h1>Customer support software pricing</h1>",
        "<h1>Personal training</h1>",
        "<title>Pricing | Acme</title><h1>Half the price of our competitors</h1>",
        "<title>Pricing | Acme</title><h1>Pricing</h1><h2>Cloud or Desktop?</h2>",
        "<h1>The simple alternative to Globex</h1><h2>Pricing</h2>",
        "<h1>Acme</h1><section><h2>Premium support</h2><p>Day and night.</section><h2>Plans</h2>",
    ],
)
def test_own_plans_are_read_under_similar_heading(introduction):
    assert extract_rows(PLANS, introduction + OWN_PLANS) == OWN_ROWS


def test_goal_may_ask_for_support_plans():
    objective = PLANS | {"goal": "find the prices of the support plans"}
    assert extract_rows(objective, f"<h1>Support plans</h1>{OWN_PLANS}") == OWN_ROWS


def test_table_of_several_vendors_has_plans_only_for_vendor_field():
    rows = [("Globex", "Basic", "$29"), ("Initech", "Plus", "$59"), ("Hooli", "Starter", "$35")]
    page = "<h1>Pricing</h1><table><tr><th>Provider<th>Plan<th>Price per month"
    page += fill_template("<tr><td>{}<td>{}<td>{}", *rows)
    assert extract_rows(PLANS, page) == []
    objective = PLANS | {"fields": PLANS["fields"] | {"provider": "company name"}}
    assert extract_rows(objective, page) == [(plan, price, vendor) for vendor, plan, price in rows]


@pytest.mark.parametrize(
    ("objective", "page"),
    [
        (PLANS, f"<h1>New prices</h1><p>Mara Voss · 3 March 2021 · 4 minutes</p>{OWN_PLANS}"),
        (PLANS, "<h1>Support plans</h1><h2>Pricing</h2><p>The Basic plan costs $5 per month."),
        (PLANS, "<h1>Pricing of Globex | the Globex alternative</h1>" + OTHER_TIERS),
        (
            PRODUCTS,
            "<h1>Shipping rates</h1><table>"
            + fill_template("<tr><td>{}<td>${}", ("Small Parcel", 4), ("Express Box", 12), ("Pallet", 39)),
        ),
        (PRODUCTS, "<title>Welcome</title><h1>Welcome</h1><h3>Free returns</h3><p>from $50"),
        (PRODUCTS, "<title>Tueste</title><h1>Café recién tostado</h1><p>Envío gratis desde 35 €."),
        (
            JOBS,
            "<h1>Life at Acme</h1>"
            + fill_template(
                "<div class=card><h3>{}</h3><p>{}<p>{}</div>",
                ("Ana Ruiz", "Senior Nurse", "Leeds"),
                ("Tom Berg", "Accountant", "London"),
            ),
        ),
        (
            PEOPLE,
            "<h1>Acme</h1>"
            + fill_template(
                "<div class=card><p>They answered within a day and solved it all.<h4>{}</h4><p>{}</div>",
                ("Ana Ruiz", "Director"),
                ("Tom Berg", "Owner"),
            ),
        ),
        (
            {"goal": "upcoming events", "fields": {"name": "event name", "date": "when it takes place"}},
            "<h1>Nyheter</h1>"
            + fill_template(
                "<article><h2>{}</h2><time>{} maj 2027</time></article>",
                ("Festivalen får ny chef", 3),
                ("Konserthuset renoveras", 9),
            ),
        ),
        (
            {"goal": "contact details", "fields": {"email": "email address", "phone": "phone number"}},
            "<h1>Your order</h1><p>Parcel 9234 5678 9012 345<p>logo@2x.png",
        ),
    ],
    ids=[
        "post",
        "sentence",
        "rival",
        "shipping",
        "offer",
        "threshold",
        "staff",
        "customers",
        "news",
        "identifiers",
    ],
)
def test_similar_list_has_no_records(objective, page):
    assert extract_rows(objective, page) == []


def test_reads_cents_after_euro_sign():
    cards = fill_template("<li><p>{}</p><p>{}<sup>€99</sup> HT/mois</p>", ("Basic", 4), ("Confort", 9))
    assert extract_rows(PLANS, f"<h1>Nos offres</h1><ul>{cards}") == [
        ("Basic", "4,99 €"),
        ("Confort", "9,99 €"),
    ]


def test_reads_cards_of_utility_classes_beside_price_filter():
    rows = [("Trinkflasche Edelstahl", "19,90 €"), ("Stirnlampe Nova", "34,50 €"), ("Zelt Fjell", "329,00 €")]
    card = "<a href='/{0}'><span class=block>{0}</span><span class=block>{1}</span></a>"
    price_filter = "<ul><li><a href=#a>0 € - 50 €</a><li><a href=#b>50 € - 100 €</a></ul>"
    page = (
        f"<title>Ausrüstung</title><h1>Ausrüstung</h1>{price_filter}<div>{fill_template(card, *rows)}</div>"
    )
    assert extract_rows(PRODUCTS, page) == rows


def extract_pricing_section(path, heading, objective=PLANS):
    page = f"<title>{heading} | Acme</title><h1>{heading}</h1><h2>Pricing</h2>{OWN_PLANS}"
    return extract_rows(objective, page, f"https://example.com{path}")


@pytest.mark.parametrize(
    ("path", "heading"),
    [
        ("/alternatives/globex", "Globex"),
        ("/acme-vs-globex.html", "Pricing"),
        ("/competitors/globex/pricing", "Pricing"),
        ("/compare/globex/", "Globex"),
        ("/integrations/globex", "Globex"),
        ("/support", "We are here to help"),
        ("/support/pricing", "Pricing"),
        ("/add-ons", "Pricing"),
        ("/page", "Customer support"),
        ("/page", "Globex review: is it worth it?"),
        ("/page", "Globex pricing explained"),
        ("/page", "How much does Globex cost?"),
        ("/page", "Switch from Globex"),
        ("/page", "Why Acme is better than Globex"),
        ("/page", "10 best CRM tools in 2026"),
        ("/page", "Legacy plans"),
    ],
)
def test_pricing_section_of_unrelated_page_has_no_plans(path, heading):
    assert extract_pricing_section(path, heading) == []


@pytest.mark.parametrize(
    ("path", "heading"),
    [
        ("/compare", "Pricing"),
        ("/compare/plans", "Pricing"),
        ("/free-vs-pro", "Pricing"),
        ("/support", "Become a supporter"),
        ("/support/articles/billing", "Pricing"),
        ("/page", "How much does Acme cost?"),
        ("/page", "Rocket pricing"),
        ("/products/rocket/pricing", "How much does Rocket cost?"),
    ],
)
def test_pricing_section_of_similar_page_has_own_plans(path, heading):
    assert extract_pricing_section(path, heading) == OWN_ROWS


@pytest.mark.parametrize(
    ("path", "heading", "goal"),
    [
        ("/support", "Pricing", "find the prices of the support plans"),
        ("/page", "Legacy plans", "legacy plans"),
    ],
)
def test_goal_may_ask_for_topic_of_page(path, heading, goal):
    assert extract_pricing_section(path, heading, PLANS | {"goal": goal}) == OWN_ROWS


@pytest.mark.parametrize(("heading", "expected"), [("Premium support", []), ("Acme Cloud", OWN_ROWS)])
def test_pricing_subsection_has_topic_of_its_section(heading, expected):
    page = f"<h1>Acme</h1><h2>{heading}</h2><p>Day and night.<h3>Pricing</h3>{OWN_PLANS.replace('h3', 'h4')}"
    assert extract_rows(PLANS, page) == expected


def test_skips_rival_section_beside_own_section():
    page = f"<title>Costs | Acme</title><h2>Acme pricing</h2>{OWN_PLANS}<h2>Globex pricing</h2>{OTHER_TIERS}"
    assert extract_rows(PLANS, page) == OWN_ROWS


@pytest.mark.parametrize(
    ("path", "feature", "expected"),
    [
        ("/page", "Phone support", []),
        ("/page", "10 projects", OWN_ROWS),
        ("/pricing", "Phone support", OWN_ROWS),
    ],
)
def test_recognizes_support_tiers_by_their_features(path, feature, expected):
    cards = OWN_PLANS.replace("</p>", f"</p><ul><li>Response in 4 hours<li>{feature}</ul>")
    page = f"<title>Acme</title><h1>Pricing</h1>{cards}"
    assert extract_rows(PLANS, page, f"https://example.com{path}") == expected


@pytest.mark.parametrize(
    ("headings", "expected"),
    [
        (("Engineering", "Design"), [("Engineering", None), ("Design", None)]),
        (("Berlin", "London"), [(None, "Berlin"), (None, "London")]),
        (("Open positions", "More jobs"), [(None, None), (None, None)]),
    ],
)
def test_reads_department_or_location_from_section_heading(headings, expected):
    objective = JOBS | {"fields": {"title": "job title", "department": "department", "location": "location"}}
    sections = fill_template(
        "<section><h2>{0}</h2><ul><li><a href=/1>Senior {1}</a><li><a href=/2>Junior {1}</a></ul></section>",
        *zip(headings, ("Backend Engineer", "Product Designer"), strict=True),
    )
    rows = extract_rows(objective, f"<h1>Careers</h1>{sections}")
    assert [row[1:] for row in rows] == [values for values in expected for _ in range(2)]
