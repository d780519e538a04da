import re

import pytest
from pydantic import BaseModel

from trailhound.errors import InputError
from trailhound.spec import parse_spec

MINIMAL_SPEC = {"seeds": ["https://example.com/"]}
TYPED_OBJECTIVE = {"goal": "find plans", "fields": {"plan": "name", "price": "monthly price"}}
GENERATIVE_SPEC = {**MINIMAL_SPEC, "model": "ollama:qwen3"}


class Plan(BaseModel):
    plan: str


def make_spec(**settings):
    return {**GENERATIVE_SPEC, "objectives": [{**TYPED_OBJECTIVE, **settings}]}


def test_parse_spec_requires_only_seeds_and_goals():
    minimal, with_goals = (
        parse_spec(MINIMAL_SPEC),
        parse_spec({**MINIMAL_SPEC, "objectives": [{"goal": "a"}, {"goal": "b"}]}),
    )
    assert (minimal.objective_names, minimal.follow_mode, minimal.model, minimal.max_pages) == (
        ["pages"],
        "all",
        "local",
        None,
    )
    assert (with_goals.objective_names, with_goals.follow_mode) == (
        ["objective_1", "objective_2"],
        "relevant",
    )
    assert parse_spec(GENERATIVE_SPEC).max_pages == 500


def test_to_json_round_trips_a_spec_with_a_record_class():
    spec = parse_spec(
        {**GENERATIVE_SPEC, "objectives": [{"goal": "a", "schema": Plan, "key": "plan"}], "follow": "none"}
    )
    assert spec.objective_names == ["Plan"] and parse_spec(spec.to_json()) == spec


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([], "must be one object"),
        ({}, "seeds: Field required"),
        ({"seeds": []}, "at least one URL"),
        ({"seeds": [5]}, "seeds[0]: a seed is a URL"),
        ({**MINIMAL_SPEC, "limit": {}}, "unknown key 'limit'; did you mean 'limits'?"),
        (
            make_spec(target_item=1),
            "objectives[0]: unknown key 'target_item'; did you mean 'target_items'?",
        ),
        ({**MINIMAL_SPEC, "limits": {"max_pages": 0}}, "limits.max_pages"),
        ({**MINIMAL_SPEC, "model": "qwen3"}, "provider:name"),
        ({**MINIMAL_SPEC, "follow": "relevant"}, "needs an objective"),
        ({**MINIMAL_SPEC, "objectives": [{"goal": " "}]}, "objectives[0].goal"),
        ({**MINIMAL_SPEC, "objectives": [{"goal": "a", "name": "n"}] * 2}, "two objectives are named 'n'"),
        (
            {**GENERATIVE_SPEC, "objectives": [{"goal": "a", "name": name, "schema": Plan} for name in "ab"]},
            "two objectives have the record class 'Plan'",
        ),
        (
            {**MINIMAL_SPEC, "model": None, "objectives": [TYPED_OBJECTIVE]},
            "needs 'selectors', 'examples' or a model to extract its fields",
        ),
        ({**MINIMAL_SPEC, "model": None, "objectives": [{"goal": "a"}]}, "'model' is null"),
        (make_spec(schema=Plan), "'fields' or 'schema', not both"),
        (make_spec(key=["name"]), "'name' is not one of the record's fields (plan, price)"),
        (make_spec(done_when_record={"properties": {"prize": {}}}), "'prize' is not one of"),
        (make_spec(done_when_record={"type": "thing"}), "not a JSON Schema"),
        (make_spec(done_when_record={"$ref": "#/$defs/gone"}), "must point at a part of the schema"),
        (
            make_spec(done_when_record={"$ref": "file:///schema.json"}),
            "must point at a part of the schema",
        ),
        (make_spec(threshold=float("nan")), "threshold"),
    ],
)
def test_parse_spec_reports_the_invalid_value(spec, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_spec(spec)
