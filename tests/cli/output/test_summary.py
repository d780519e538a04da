import pytest

from trailhound.cli.output.summary import suggest_next_command
from trailhound.spec import parse_spec


@pytest.mark.parametrize(
    ("settings", "ended_by", "stop_reason", "expected_flags"),
    [
        ({"model": "ollama:qwen3"}, "max_pages", None, " --max-pages 1000"),
        ({"limits": {"max_pages_per_site": 4}}, "max_pages", None, " --max-pages-per-site 8"),
        (
            {"limits": {"max_usd": 0.5, "max_model_calls": 0}},
            "budget",
            None,
            " --max-model-calls 100 --max-usd 1.0",
        ),
        (
            {"objectives": [{"goal": "prices", "stall_after": 6}]},
            "objectives",
            "stalled",
            " --stall-after 12",
        ),
        ({}, "objectives", "target_items", " --target-items 10"),
        ({}, "objectives", "met", " --spec FILE"),
        ({}, "user", None, ""),
    ],
)
def test_suggest_next_command_increases_limit_that_ended_crawl(
    settings, ended_by, stop_reason, expected_flags
):
    spec = parse_spec({"seeds": ["example.com"], "objectives": [{"goal": "prices"}], **settings})
    objectives = {"objective_1": {"stop_reason": stop_reason, "items": 5}}
    hint = suggest_next_command(
        "a $b", spec, {"state": "finished", "ended_by": ended_by, "objectives": objectives}
    )
    assert hint.endswith(f": trailhound crawl --id 'a $b'{expected_flags}")
