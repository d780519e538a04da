import json
from pathlib import Path

import jsonschema
import pytest

from tests.support.command import run_trailhound
from trailhound.cli.schema import build_spec_schema
from trailhound.spec import parse_spec

PUBLISHED_SCHEMA_PATH = Path(__file__).parents[2] / "docs" / "spec.schema.json"
EXAMPLE_SPEC = {
    "seeds": ["https://example.com/", {"url": "https://example.com/news", "tag": "news", "priority": 5}],
    "objectives": [
        {
            "name": "plans",
            "goal": "find subscription prices",
            "relevant": "pricing, plans and billing",
            "done_when": "the Basic plan has a price",
            "fields": {"plan": "plan name", "price": "monthly price"},
        },
        {
            "name": "staff",
            "goal": "list the team",
            "target_items": 20,
            "key": ["name"],
            "selectors": {"each": "li.person", "fields": {"name": "h3", "profile": "a::attr(href)"}},
        },
    ],
    "model": "ollama:qwen3",
    "frontier": {"allow_hosts": ["example.com"], "max_depth": 6, "revisit": {"news": 3600}},
    "fetch": {"per_host": 2},
    "limits": {"max_pages": 200},
}
SHORTHANDS = {
    "objectives": [{"goal": "names", "key": "name", "fields": {"name": "a name"}}],
    "frontier": {"traps": False, "retry": 2, "score": ["shallow", {"keywords": ["price"]}]},
    "fetch": {"headers": {"Cookie": {"secret": "SHOP"}, "Accept-Language": "de"}},
}


def test_published_schema_is_up_to_date():
    hint = "run: trailhound schema > docs/spec.schema.json"
    assert json.loads(run_trailhound("schema").stdout) == json.loads(PUBLISHED_SCHEMA_PATH.read_text()), hint


@pytest.mark.parametrize("overrides", [{}, SHORTHANDS])
def test_spec_schema_accepts_valid_specs(overrides):
    parse_spec({**EXAMPLE_SPEC, **overrides})
    jsonschema.validate({**EXAMPLE_SPEC, **overrides}, build_spec_schema())


@pytest.mark.parametrize(
    "overrides", [{"limit": {}}, {"seeds": [5]}, {"objectives": [{}]}, {"follow": "some"}]
)
def test_spec_schema_rejects_invalid_specs(overrides):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**EXAMPLE_SPEC, **overrides}, build_spec_schema())
