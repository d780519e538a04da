import datetime
import re
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from tests.models.generative.samples import (
    PLANS_OBJECTIVE,
    PRICE_PATTERN,
    REFUNDS_OBJECTIVE,
    make_page,
    make_paragraph_page,
)
from tests.support.model_server import RawReply, find_passages, find_records
from trailhound.records.types import ExtractionResult
from trailhound.spec import Objective


class Price(BaseModel):
    amount: Decimal
    currency: Literal["USD", "EUR"]


class Category(BaseModel):
    name: str
    parent: Category | None = None


class Product(BaseModel):
    title: str
    price: Price
    billing: Literal["monthly", "yearly"] | None = None
    seats: int = Field(1, ge=1)
    in_stock: bool | None = None
    released: datetime.date | None = None
    features: list[str]
    category: Category | None = None


PRODUCTS_OBJECTIVE = Objective(goal="list products", schema=Product)
KETTLE_PAGE = make_paragraph_page(
    "Kettle", "1.299,50 € pro Jahr, 0 Plätze", "Auf Lager seit 4. März 2026", "Timer, Filter"
)
KETTLE_DATA = {"title": "Kettle", "price": {"amount": 1299.5, "currency": "EUR"}}


def reply_with_records(*records):
    return lambda _: RawReply({"records": list(records)})


def get_record_data(extraction):
    return [record.data for record in extraction.records]


async def test_extraction_returns_all_rows_despite_output_limit(server, model, budget):
    rows = "".join(f"<tr><td>Item{n}</td><td>${n}.50</td></tr>" for n in range(200))
    page = make_page(f"<table><tr><th>Name</th><th>Price</th></tr>{rows}</table>")
    server.extract, server.output_limit = find_records(r"(?P<plan>Item\d+).*(?P<price>\$[\d.]+)"), 700
    extraction = await model.extract_records(budget, PLANS_OBJECTIVE, page)
    assert get_record_data(extraction) == [{"plan": f"Item{n}", "price": f"${n}.50"} for n in range(200)]
    assert extraction.rejected_count == 0 and "Price" in extraction.records[-1].quote


@pytest.mark.parametrize("leading_line_count", [0, 1])
@pytest.mark.parametrize("output_limit", [None, 150])
async def test_record_across_window_boundary_is_merged_once(
    server, model, budget, leading_line_count, output_limit
):
    def extract_with_fragments(call):
        pairs = re.findall(r"(Plan\d+)?\n?(\$\d+)?", call.text)
        return [{"plan": plan or None, "price": price or None} for plan, price in pairs if plan or price]

    server.extract, server.output_limit = extract_with_fragments, output_limit
    page = make_paragraph_page(
        *["Welcome"] * leading_line_count, *(text for n in range(90) for text in (f"Plan{n}", f"${n}"))
    )
    extraction = await model.extract_records(budget, PLANS_OBJECTIVE, page)
    assert get_record_data(extraction) == [{"plan": f"Plan{n}", "price": f"${n}"} for n in range(90)]
    assert extraction.records[59].quote == "Plan59\n$59"


async def test_identical_rows_stay_separate_records(server, model, budget):
    server.extract = find_records(PRICE_PATTERN)
    page = make_page("<h1>Basic</h1><ul>" + "<li>Basic costs $5</li>" * 150 + "</ul>")
    assert len((await model.extract_records(budget, PLANS_OBJECTIVE, page)).records) == 150
    assert sum(call.text.count("$5") for call in server.calls) > 150


async def test_record_repeated_in_reply_is_deduplicated(server, model, budget):
    server.extract = reply_with_records(*[{"data": {"plan": "Basic", "price": "$5"}, "lines": [1]}] * 2)
    assert (
        len(
            (
                await model.extract_records(budget, PLANS_OBJECTIVE, make_paragraph_page("Basic costs $5"))
            ).records
        )
        == 1
    )


async def test_line_with_many_records_gets_higher_output_limit(server, model, budget):
    server.extract = find_records(PRICE_PATTERN)
    page = make_paragraph_page(", ".join(f"P{n} costs ${n}" for n in range(30)))
    assert len((await model.extract_records(budget, PLANS_OBJECTIVE, page)).records) == 30


async def test_records_with_same_key_are_merged_across_windows(server, model, budget):
    server.extract = lambda call: [{"plan": "Basic", "price": "$5" if "$5" in call.text else None}]
    page = make_page(
        "<h1>Basic</h1>" + "".join(f"<p>Words {n}</p>" for n in range(300)) + "<p>Yours for $5</p>"
    )
    (record,) = (
        await model.extract_records(budget, PLANS_OBJECTIVE.model_copy(update={"key": ["plan"]}), page)
    ).records
    assert (record.data, record.quote) == ({"plan": "Basic", "price": "$5"}, "Basic\nYours for $5")


@pytest.mark.parametrize(
    "reply_template", ['Here you are:\n```json\n{"records":[%s]}\n```\nAnything else?', "```json\n[%s]\n```"]
)
async def test_reply_is_parsed_from_prose_and_code_fences(server, model, budget, reply_template):
    server.extract = lambda _: RawReply(
        reply_template % '{"data":{"plan":"Basic","price":"$5","x":"y"},"lines":["1"]}'
    )
    extraction = await model.extract_records(budget, PLANS_OBJECTIVE, make_paragraph_page("Basic costs $5"))
    assert get_record_data(extraction) == [{"plan": "Basic", "price": "$5"}]


async def test_empty_reply_succeeds_and_is_cached(model, budget):
    for _ in range(2):
        assert await model.extract_records(
            budget, PLANS_OBJECTIVE, make_paragraph_page("Hello")
        ) == ExtractionResult([], 0)
    assert budget.calls == 1


@pytest.mark.parametrize(
    "record",
    [
        {"data": {"plan": "Basic", "price": "$15"}, "lines": [1]},
        {"data": {"plan": "Basic", "price": "$20"}, "lines": [1]},
        {"data": {"plan": "Basic", "price": "$20"}, "lines": [0, 99, "x"]},
        {"data": {"plan": "Gold", "price": None}, "lines": [1, 2]},
        {"data": {"plan": "Basic", "price": {"invented": "$150"}}, "lines": [1]},
        {"data": "Basic", "lines": [1]},
        {"data": {"plan": "Basic\ud800\x00", "price": "$150"}, "lines": [1]},
    ],
)
async def test_record_with_ungrounded_value_is_rejected(server, model, budget, record):
    server.extract = reply_with_records(record, {"data": {"plan": "Pro", "price": "$20"}, "lines": [2]})
    extraction = await model.extract_records(
        budget, PLANS_OBJECTIVE, make_paragraph_page("Basic costs $150", "Pro costs $20")
    )
    assert (get_record_data(extraction), extraction.rejected_count) == ([{"plan": "Pro", "price": "$20"}], 1)


async def test_wrong_line_number_is_corrected_and_placeholder_becomes_null(server, model, budget):
    server.extract = reply_with_records({"data": {"plan": "Pro", "price": "N/A"}, "lines": [1]})
    (record,) = (
        await model.extract_records(budget, PLANS_OBJECTIVE, make_paragraph_page("Hello", "Pro: ask us"))
    ).records
    assert (record.data, record.quote) == ({"plan": "Pro", "price": None}, "Pro: ask us")


async def test_line_number_correction_does_not_use_headings(server, model, budget):
    server.extract = reply_with_records({"data": {"plan": "Our plans", "price": "$5"}, "lines": [1]})
    page = make_page("<h1>Our plans</h1><p>Basic costs $5</p>")
    result = await model.extract_records(budget, PLANS_OBJECTIVE, page)
    assert (result.records, result.rejected_count) == ([], 1)
    assert [(refusal.field, refusal.value) for refusal in result.refusals] == [("price", "$5")]


async def test_typed_record_loads_into_its_class(server, model, budget):
    optional_fields = {
        "billing": "Yearly",
        "in_stock": True,
        "released": "2026-03-04",
        "features": ["Timer", "Filter"],
    }
    source_phrases = {"billing": "pro Jahr", "in_stock": "Auf Lager"}
    server.extract = reply_with_records(
        {"data": KETTLE_DATA | optional_fields, "lines": [1, 2, 3, 4], "says": source_phrases}
    )
    (record,) = (await model.extract_records(budget, PRODUCTS_OBJECTIVE, KETTLE_PAGE)).records
    price = Price(amount=Decimal("1299.5"), currency="EUR")
    assert Product(**record.data) == Product(
        title="Kettle", price=price, **optional_fields | {"billing": "yearly"}
    )


async def test_formatted_amount_is_coerced_to_number(server, model, budget):
    price = {"amount": "1.299,50 €", "currency": "EUR"}
    server.extract = reply_with_records({"data": KETTLE_DATA | {"price": price}, "lines": [1, 2]})
    (record,) = (await model.extract_records(budget, PRODUCTS_OBJECTIVE, KETTLE_PAGE)).records
    assert Product(**record.data).price.amount == Decimal("1299.5")


async def test_boolean_without_source_phrase_becomes_null(server, model, budget):
    server.extract = reply_with_records({"data": KETTLE_DATA | {"in_stock": False}, "lines": [1, 2]})
    (record,) = (await model.extract_records(budget, PRODUCTS_OBJECTIVE, KETTLE_PAGE)).records
    assert (record.data["in_stock"], Product(**record.data).features) == (None, [])


@pytest.mark.parametrize(
    "overrides",
    [
        {"billing": "monthly"},
        {"seats": 0},
        {"released": "4. März 2026"},
        {"released": "2026-04-03"},
        {"features": ["Timer", "Whistle"]},
        {"price": {"amount": 1299.5, "currency": "USD"}},
        {"price": None},
    ],
)
async def test_ungrounded_or_invalid_typed_record_is_rejected(server, model, budget, overrides):
    server.extract = reply_with_records({"data": KETTLE_DATA | overrides, "lines": [1, 2, 3, 4]})
    result = await model.extract_records(budget, PRODUCTS_OBJECTIVE, KETTLE_PAGE)
    assert (result.records, result.rejected_count, len(result.refusals)) == ([], 1, 1)


async def test_boolean_contradicted_by_page_is_rejected(server, model, budget):
    record = {"data": KETTLE_DATA | {"in_stock": True}, "lines": [1], "says": {"in_stock": "in stock"}}
    server.extract = reply_with_records(record)
    assert (
        await model.extract_records(
            budget, PRODUCTS_OBJECTIVE, make_paragraph_page("Kettle, €1,299.50, not in stock")
        )
    ).rejected_count == 1


async def test_passages_are_verbatim_and_sorted_by_score(server, model, budget):
    server.extract = reply_with_records(
        {"lines": [1], "score": 40}, {"lines": [2, 3], "score": 90}, {"lines": [3]}, {"lines": [9]}
    )
    extraction = await model.extract_records(
        budget, REFUNDS_OBJECTIVE, make_paragraph_page("Ask us.", "Refunds:", "30 days.")
    )
    assert (get_record_data(extraction), extraction.rejected_count) == (["Refunds:\n30 days.", "Ask us."], 1)


async def test_passages_in_window_overlap_are_not_duplicated(server, model, budget):
    server.extract = find_passages("Refund")
    texts = [f"Refund rule {n}." for n in range(200)]
    assert sorted(
        get_record_data(await model.extract_records(budget, REFUNDS_OBJECTIVE, make_paragraph_page(*texts)))
    ) == sorted(texts)


async def test_empty_page_makes_no_call(model, budget):
    assert await model.extract_records(budget, PLANS_OBJECTIVE, make_paragraph_page()) == ExtractionResult(
        [], 0
    )
    assert budget.calls == 0
