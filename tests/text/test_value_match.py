import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.text.value_match import contains_value, get_polarities

MATCHING_CASES = [
    ("Basic: $15.", "$15"),
    ("Basic: $15.00 a month", "$15"),
    ("15,00 € pro Monat", "€15"),
    ("USD 15 per month", "$15/month"),
    ("$ 15 /mo", "$15 per month"),
    ("Only $15", "USD"),
    ("1.299,50 €", 1299.5),
    ("1\u202f299,50 €", "1,299.50"),
    ("CHF 1’299.50", 1299.5),
    ("₹1,29,999", 129999),
    ("価格は１５００円です", 1500),
    ("السعر ١٥٠", 150),
    ("raised $1.5M", 1_500_000),
    ("3万円", 30000),
    ("a 5 m cable", 5),
    ("10GB", "10 GB"),
    ("down to −5 °C", -5),
    ("pages 5-10", 10),
    ("sizes 1,2,3", 2),
    ("three seats", 3),
    ("Price: Free", 0),
    ("iPhone 15 128 GB", "iPhone 15"),
    ("$15¹", "$15"),
    ("$9^99", "$9.99"),
    ("version 3.45.1.", "3.45.1"),
    ("It’s the  BASIC\nplan", "it's the basic plan"),
    ("東京都の本社", "東京"),
    ("Write to sales@shop.test.", "sales@shop.test"),
    ("sales [at] shop.test", "sales@shop.test"),
    ("Call +1 (555) 010-0199", "+15550100199"),
    ("March 4th, 2026", "2026-03-04"),
    ("am 4. März 2026", "2026-03-04"),
    ("4 de marzo de 2026", "March 4, 2026"),
    ("04.03.2026", "2026-03-04"),
    ("3/4/26", "2026-03-04"),
    ("2026年3月4日", "2026-03-04"),
    ("4–6 March 2026", "2026-03-06"),
    ("since March 2026", "2026-03"),
    ("4 March 2026 at 7:30 pm", "2026-03-04T19:30:00"),
]
NON_MATCHING_CASES = [
    ("$150", "$15"),
    ("$15.99", "$15"),
    ("15.99", "$15"),
    ("15.99", 15),
    ("15.99", 99),
    ("$115", 15),
    ("$1,500", 500),
    ("$1,500", 1.5),
    ("1 299 €", 299),
    ("$15k", "$15"),
    ("$15k", 15),
    ("€15", "$15"),
    ("15 users", "$15"),
    ("$15 per year", "$15/month"),
    ("-5 °C", 5),
    ("-5 °C", "5"),
    ("5 °C", -5),
    ("5 °C", "-5"),
    ("$15¹", 151),
    ("$9^99", "$9"),
    ("Free trial", 0),
    ("Python 3.10", "3.1"),
    ("3.45.1", "3.45"),
    ("Professional", "Pro"),
    ("C# jobs", "C++"),
    ("presales@shop.test", "sales@shop.test"),
    ("sales@shop.test.uk", "sales@shop.test"),
    ("Call 555 010 0199", "555 010 0198"),
    ("15000.00", "1500000"),
    ("March 4, 2026", "2026-04-03"),
    ("04.03.2026", "2026-04-03"),
    ("March 14, 2026", "2026-03-04"),
    ("March 4", "2026-03-04"),
    ("March 2026", "2026-03-01"),
    ("March 4, 2026", "cancelled on March 4, 2026"),
    ("4 March 2026 at 7:30 pm", "2026-03-04T07:30:00"),
    ("anything", ""),
]
locales = st.sampled_from(
    ["en_US", "en_GB", "en_IN", "de_DE", "de_CH", "fr_FR", "es_ES", "pt_BR", "ru_RU", "ja_JP"]
)
fast_settings = settings(derandomize=True, deadline=None, max_examples=80)


@pytest.mark.parametrize(("text", "value"), MATCHING_CASES)
def test_contains_value_accepts_equivalent_formats(text, value):
    assert contains_value(text, value)


@pytest.mark.parametrize(("text", "value"), NON_MATCHING_CASES)
def test_contains_value_rejects_different_values(text, value):
    assert not contains_value(text, value)


@fast_settings
@given(st.integers(1, 10**9), locales)
def test_contains_value_matches_only_the_exact_price_in_any_locale(cents, locale):
    text = f"Price: {format_currency(cents / 100, 'EUR', locale=locale)}."
    assert contains_value(text, cents / 100)
    assert not any(contains_value(text, other) for other in ((cents + 1) / 100, cents / 10, cents / 1000))


@fast_settings
@given(st.dates().filter(lambda date: date.year > 1000), locales, st.sampled_from(["medium", "long", "full"]))
def test_contains_value_matches_only_the_exact_year_in_any_locale(date, locale, style):
    text = format_date(date, style, locale=locale)
    assert contains_value(text, date.isoformat())
    assert not contains_value(text, f"{date.year - 1:04}{date.isoformat()[4:]}")


@fast_settings
@given(st.text(), st.text() | st.integers() | st.floats(allow_nan=False))
def test_contains_value_returns_a_boolean_for_any_input(text, value):
    assert contains_value(text, value) in (True, False)


@pytest.mark.parametrize(
    ("field_name", "text", "expected"),
    [
        ("in_stock", "In stock, no returns", {True}),
        ("inStock", "Out of stock", {False}),
        ("out_of_stock", "Out of stock", {True}),
        ("sso", "Plan: Basic | SSO: ✗", {False}),
        ("in_stock", "Blue kettle", set()),
    ],
)
def test_get_polarities_detects_negation(field_name, text, expected):
    assert get_polarities(field_name, text) == expected
