from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BeforeValidator, create_model

from tests.extraction.helpers import (
    apply_selectors,
    extract_data,
    learn_extractor,
    make_page,
)
from trailhound.records.pydantic_models import to_model_instance
from trailhound.spec.record_class import build_record_schema, restore_output_schemas

REFUSED = object()


def extract_typed_value(annotation, markup, language="en"):
    """Extract `markup` as a pydantic field of type `annotation`, and return its value or REFUSED."""
    model = create_model("Item", it=(annotation, ...))
    result = apply_selectors({"fields": {"it": "p"}}, f"<html lang={language}><p>{markup}</p>", schema=model)
    return REFUSED if result.rejected_count else to_model_instance(model, result.records[0].data).it


@pytest.mark.parametrize("annotation", [Decimal, Decimal | None])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("$1,299.99", Decimal("1299.99")),
        ("$0.10", Decimal("0.1")),
        ("Free", 0),
        ("Free shipping", REFUSED),
        ("$19<sup>99</sup>", REFUSED),
        ("$1.5 million", REFUSED),
        ("0.12345678901234567891", REFUSED),
    ],
)
def test_decimal_field_is_parsed_as_number(annotation, markup, expected):
    assert extract_typed_value(annotation, markup) == expected


@pytest.mark.parametrize("annotation", [str | float, str | date])
def test_union_field_with_string_first_keeps_text(annotation):
    assert extract_typed_value(annotation, "Ask us") == "Ask us"


@pytest.mark.parametrize(
    "text",
    ["2024-03-25", "25.03.2024", "3/25/2024", "25/3/2024", "Posted March 25th, 2024", "2024-03-25T23:00Z"],
)
def test_date_field_is_converted_to_iso(text):
    assert extract_typed_value(date | None, text) == date(2024, 3, 25)


@pytest.mark.parametrize(
    "text", ["$19.99", "today", "03/05/2024", "5-7 March 2024", "March 2024", "2024-02-30", "5 May"]
)
def test_date_field_refuses_ambiguous_date(text):
    assert extract_typed_value(date, text) is REFUSED


@pytest.mark.parametrize(("language", "month"), [("pl", 11), ("hr-HR", 10), ("zz", None)])
def test_date_field_uses_month_names_of_page_language(language, month):
    assert extract_typed_value(date, "5 listopada 2024", language) == (
        date(2024, month, 5) if month else REFUSED
    )


@pytest.mark.parametrize(
    ("text", "expected_iso"),
    [
        ("2024-03-05T14:30:15.5-05:00", "2024-03-05T14:30:15.5-05:00"),
        ("Tue, 05 Mar 2024 14:30:00 -0500", "2024-03-05T14:30-05:00"),
        ("Mar 5, 2024 at 2:30 pm UTC", "2024-03-05T14:30Z"),
        ("5 March 2024, 12 am", "2024-03-05T00:00"),
        ("5 March 2024", "2024-03-05T00:00"),
        ("2024-03-05 14:30 EST", None),
        ("5 March 2024 10:00-12:00", None),
        ("2024-03-05 10:00-12:00", None),
        ("2024-03-05 25:00", None),
    ],
)
def test_datetime_field_keeps_time_zone_or_is_refused(text, expected_iso):
    assert extract_typed_value(datetime, text) == (
        datetime.fromisoformat(expected_iso) if expected_iso else REFUSED
    )


def test_typed_fields_are_learned_from_page_text():
    rows = [("1 May 2024", "$1.10"), ("2 June 2024", "$2.20"), ("3 July 2024", "$3.30")]
    list_page = make_page("".join(f"<li><time>{day}</time> <b>{price}</b></li>" for day, price in rows))
    examples = [{"day": day, "price": price} for day, price in rows[:2]]
    extract = learn_extractor(
        [(list_page, examples)], schema=create_model("Sale", day=(date, ...), price=(Decimal, ...))
    )
    assert extract(list_page)[2] == {"day": "2024-07-03", "price": 3.3}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<span>$19</span><span class=c>99</span>", REFUSED),
        ("$19<small>99</small>", REFUSED),
        ("<b>$19</b>990", REFUSED),
        ("<b>$19</b><i>.</i><i>99</i>", 19.99),
    ],
)
def test_number_field_does_not_join_digits_across_elements(markup, expected):
    assert extract_typed_value(float, markup) == expected


def test_number_field_ignores_adjacent_digits_outside_value():
    fields = {"it": {"select": "p", "after": "costs", "type": "number"}}
    assert extract_data({"fields": fields}, "<p>No. <b>1</b>2 costs $5</p>") == [{"it": 5}]


@pytest.mark.parametrize("annotation", [bool, bool | None])
@pytest.mark.parametrize(("text", "expected"), [("In stock", True), ("Sold out", False), ("yes", False)])
def test_before_validator_gets_page_text(annotation, text, expected):
    validated = Annotated[annotation, BeforeValidator(lambda value: value.startswith("In stock"))]
    assert extract_typed_value(validated, text) is expected
    model = create_model("Item", it=(validated, ...))
    assert restore_output_schemas(build_record_schema(model)) == model.model_json_schema()


def test_optional_field_that_its_validator_rejects_gets_its_default():
    model = create_model("Item", it=(Annotated[int, BeforeValidator(int)], 7))
    assert to_model_instance(model, {"it": "many"}).it == 7
