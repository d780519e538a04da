import pytest

from trailhound.records.conditions.translation import (
    UntranslatableError,
    describe_done_when,
    find_condition,
    list_done_when_warnings,
    translate_done_when,
)
from trailhound.spec import Objective, parse_spec

PLANS = {"goal": "find subscription prices", "fields": {"plan": "its name", "price": "monthly price"}}
JOBS = {
    "goal": "list the open jobs at the company",
    "fields": {"title": "job title", "location": "city", "salary": "yearly salary", "email": "whom to ask"},
}
PRODUCTS = {
    "goal": "list the products and their prices",
    "selectors": {"each": "li", "fields": {"name": "h3", "price": "b", "rating": "i", "reviews": "u"}},
}
TWO_PRICES = {"goal": "list plans and add-ons", "fields": {"name": "n", "old_price": "o", "setup_fee": "s"}}
BASIC_HAS_PRICE = 'plan is "Basic" and price is an amount'


def translate(objective, sentence):
    return translate_done_when(Objective.model_validate({**objective, "done_when": sentence}))


@pytest.mark.parametrize(
    ("objective", "sentence", "expected"),
    [
        (PLANS, "the Basic plan has a price", BASIC_HAS_PRICE),
        (PLANS, "The Basic plan has a monthly price.", BASIC_HAS_PRICE),
        (PLANS, "Basic has a price", BASIC_HAS_PRICE),
        (PLANS, "the price of the Basic plan is known", BASIC_HAS_PRICE),
        (PLANS, "the Basic plan's price has been found", BASIC_HAS_PRICE),
        (PLANS, "we have the Basic plan price", BASIC_HAS_PRICE),
        (PLANS, "we found a price for the plan named Basic", BASIC_HAS_PRICE),
        (PLANS, "the basic plan has a price", 'plan is "basic" and price is an amount'),
        (PLANS, 'the "All in One" plan is found', 'plan is "All in One"'),
        (PLANS, "the Basic Plus plan costs $12", 'plan is "Basic Plus" and price is exactly $12'),
        (PLANS, "a plan costs less than $20", "plan has a value and price is less than $20"),
        (PLANS, "a plan costs 20 euros or less a month", "plan has a value and price is at most €20"),
        (PLANS, "a price is at least CHF 1200", "price is at least 1200 CHF"),
        (PLANS, "there is a record with a price over $1,000", "price is more than $1000"),
        (JOBS, "a job has a salary and an email address", "salary is an amount and email has a value"),
        (JOBS, "we have an email", "email has a value"),
        (JOBS, "a job whose location is New York is found", 'location is "New York"'),
        (JOBS, "the Data Engineer job has a salary", 'title is "Data Engineer" and salary is an amount'),
        (PRODUCTS, "a product has a rating of at least 4.5", "rating is at least 4.5"),
        (
            PRODUCTS,
            "the iPhone 15 has more than 100 reviews and is under £500",
            'name is "iPhone 15" and reviews is more than 100 and price is less than £500',
        ),
    ],
)
def test_translate_done_when_returns_exact_condition(objective, sentence, expected):
    assert str(translate(objective, sentence)) == expected


@pytest.mark.parametrize(
    ("objective", "sentence"),
    [
        (PLANS, sentence)
        for sentence in [
            "every plan has a price",
            "All plans have prices",
            "plans have prices",
            "Plans has a price",
            "the plan has a price",
            "no plan costs more than $20",
            "the Basic plan doesn't have a price",
            "the Basic plan has no price",
            "the cheapest plan has a price",
            "the discounted plan has a price",
            "3 plans have a price",
            "at least 3 plans are found",
            "we have at least 3 prices",
            "we have prices",
            "the Basic plan has at least 2 prices",
            "the Basic plan has a yearly price",
            "the Basic plan has a price in euros",
            "the Basic plan has a price for students",
            "the Basic plan has a price and a trial",
            "the Basic plan had a price",
            "the Basic plan has a price?",
            "the Basic or Pro plan has a price",
            "the Basic and Pro plans have a price",
            "Basic, Pro has a price",
            "the Basic plan has a price and the Pro plan has a price",
            "the Basic plan costs less than the Pro plan",
            "the Basic add-on has a price",
            "a plan costs less than $20 a year",
            "a plan costs less than $20 per user",
            "a plan costs less than $20k",
            "a plan costs less than 20 cents",
            "a plan costs less than €1.000",
            "a plan costs about $20",
            "a plan is under 20",
            "a vendor has a price",
            "a record is found",
            "Monthly price is found",
            "Something has a price",
            "a team plan has a price",
            "der Basic-Tarif hat einen Preis",
        ]
    ]
    + [
        (JOBS, "a remote job has a salary"),
        (JOBS, "the CEO has an email"),
        (JOBS, "a company has an email"),
        (TWO_PRICES, "Basic has a price"),
        (TWO_PRICES, "a plan has a setup fee"),
        ({"goal": "find prices"}, "the Basic plan has a price"),
    ],
)
def test_translate_done_when_refuses_inexact_sentence(objective, sentence):
    with pytest.raises(UntranslatableError):
        translate(objective, sentence)


@pytest.mark.parametrize(
    ("plan", "price", "expected"),
    [
        ("Basic", "$9", True),
        (" BASIC™ plan", "9,90 € / Monat", True),
        ("Basic", "990 Ft", True),
        ("Basic", 0, True),
        ("Basic", "Free", True),
        ("Basic Plus", "$9", False),
        ("Basic+", "$9", False),
        (None, "$9", False),
        *(
            ("Basic", price, False)
            for price in (None, "", "—", True, "Contact us", "Call 555 0100", "20% off", "14 days", "Save $5")
        ),
    ],
)
def test_condition_requires_whole_name_and_stated_price(plan, price, expected):
    condition = translate(PLANS, "the Basic plan has a price")
    assert condition.is_satisfied_by({"plan": plan, "price": price}) is expected


@pytest.mark.parametrize(
    ("price", "quote", "expected"),
    [
        ("$19.99/mo", "", True),
        ("19 USD", "", True),
        (19, "Basic US$19", True),
        (19, "Basic 19 €", False),
        (19, "Basic 19", False),
        *(
            (price, "", False)
            for price in (
                "$20",
                "€9",
                "R$ 9",
                "$9 MXN",
                "$9/week",
                "from $9",
                "$9–$29",
                "$1,200",
                "$5k",
                None,
            )
        ),
    ],
)
def test_condition_compares_only_same_currency_and_period(price, quote, expected):
    condition = translate(PLANS, "a plan costs less than $20")
    assert condition.is_satisfied_by({"plan": "Basic", "price": price}, quote) is expected


@pytest.mark.parametrize("email", [None, "", " - ", "N/A", "not stated", [], [None], False])
def test_condition_rejects_placeholder_value(email):
    assert not translate(JOBS, "a job has an email").is_satisfied_by({"email": email})


def test_done_when_is_translated_and_described_only_under_local():
    objectives = [
        {**PLANS, "name": "one", "done_when": "the Basic plan has a price"},
        {**PLANS, "name": "two", "done_when": "every plan has a price"},
    ]
    spec = parse_spec({"seeds": ["example.com"], "objectives": objectives})
    (translated,), (refused,) = describe_done_when(spec), list_done_when_warnings(spec)
    assert translated == f"done_when of one will stop the search at a record where {BASIC_HAS_PRICE}."
    assert refused.startswith("done_when of two will stop nothing: 'every' concerns more than one record.")
    spec = spec.model_copy(update={"model": "ollama:qwen3"})
    assert find_condition(spec, spec.objectives[0]) is None
    assert not [*describe_done_when(spec), *list_done_when_warnings(spec)]
