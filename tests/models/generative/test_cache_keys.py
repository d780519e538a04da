"""Pins the response cache key of each kind of prompt.

A key is a hash of the model name and the prompt text. If one changes, resumed crawls pay again for the
responses that they had cached.
"""

import pytest

from tests.models.generative.samples import make_evidence, make_page
from tests.support.model_server import RawReply
from trailhound.spec import Objective
from trailhound.web.html.types import Link

FIELDS_OBJECTIVE = Objective(
    goal="find subscription prices",
    relevant="pricing pages",
    done_when="the Basic plan has a price",
    fields={"plan": "plan name", "url": "its page"},
)
SCHEMA_OBJECTIVE = Objective(
    goal="list plans",
    schema={
        "type": "object",
        "properties": {
            "billing": {"enum": ["monthly", "yearly"]},
            "has_trial": {"type": "boolean", "description": "a free trial"},
            "launch_dates": {"type": "array", "items": {"type": "string", "format": "date"}},
        },
    },
)
TEXT_OBJECTIVE = Objective(goal="find the refund period", done_when="we know its length")
LINKS = [
    Link("http://shop.test/caf%C3%A9", "Café | prices", context="See the Café | prices today"),
    Link("http://blog.test/?page=2", "2", is_next=True),
]
PAGE = make_page(
    '<h1>Plans</h1><p><a href="/basic">Basic</a> costs 5 €.</p>', "<footer><p>Call 555 0100</p></footer>"
)
RECORDS = [{"plan": "Basic", "price": "5 €"}, {"plan": "Pro", "price": None}]


async def test_rating_cache_key_is_stable(model, budget):
    await model.rate_links(budget, FIELDS_OBJECTIVE, LINKS)
    assert list(budget.responses) == ["21333305d848a3e1411f99441c84c99ad7f8572b90a5a96c18d259741d0260e1"]


@pytest.mark.parametrize(
    ("objective", "expected_key"),
    [
        (FIELDS_OBJECTIVE, "0734767be8347f5babafdbe7845397448cb89f590acaa1b5fb0dba9124003da7"),
        (SCHEMA_OBJECTIVE, "e6cff5804194f3cd12bf897415e6b9ed75585c7c9a118587a5133e69c9838a64"),
        (TEXT_OBJECTIVE, "7522c1449c9354c259a560983e7881ab2a9ced7b9bca12a6e9bcafec89b79437"),
    ],
    ids=["fields", "schema", "text"],
)
async def test_extraction_cache_key_is_stable(model, budget, objective, expected_key):
    await model.extract_records(budget, objective, PAGE)
    assert list(budget.responses) == [expected_key]


async def test_judgment_cache_key_is_stable(model, budget):
    await model.judge_objective(budget, FIELDS_OBJECTIVE, make_evidence(*RECORDS))
    assert list(budget.responses) == ["2d5e22fcd805f661ff9a3aa7b41e06771440820db55045e124e56fbf796b93f3"]


async def test_scope_cache_key_is_stable(model, budget):
    await model.accepts_all_records(budget, FIELDS_OBJECTIVE, RECORDS)
    assert list(budget.responses) == ["0ce20b9bc40bb2e01246e1490465d3fa2b0a00bca5a6b6d99c29e3153384800a"]


async def test_final_attempt_cache_keys_and_values_are_stable(server, model, budget):
    server.rate = lambda _: RawReply('{"1":', "length") if len(server.calls) == 1 else 70
    await model.rate_links(budget, FIELDS_OBJECTIVE, LINKS[:1])
    assert budget.responses == {
        "ec14b7649a70ecc7883999ab1832f49efb9b4ed78989d3e8a5d9f2939954f0a6": '"cut_off"',
        "3e08df1ead48c265e15e87ce09d5f2d69c8d313dc00c1f67fd34bbf59dc8b729": '{"1": 70}',
    }
