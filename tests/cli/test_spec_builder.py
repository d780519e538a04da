import pytest

from tests.cli.helpers import TITLES_OBJECTIVE, write_spec
from trailhound.cli.spec_builder import build_spec, collect_seeds
from trailhound.errors import InputError

SEEDS = collect_seeds(["example.com"], seeds_file=None)


def test_build_spec_creates_objective_from_flags():
    flags = {
        "goal": "plans",
        "field": ("price: per month: USD", "plan"),
        "model": "ollama:qwen3",
        "per-site": True,
    }
    spec = build_spec(spec_file=None, seeds=SEEDS, crawl_id=None, flags=flags)
    assert [seed.url for seed in spec.seeds] == ["https://example.com/"]
    assert list(spec.objectives[0].fields.items()) == [("price", "per month: USD"), ("plan", "plan")]
    assert spec.per_site


def test_build_spec_overrides_file_with_flags_and_appends_seeds(tmp_path):
    spec_file = write_spec(tmp_path, "example.org", limits={"max_pages": 5, "max_seconds": 9}, model="local")
    flags = {"max-pages": 7, "max-depth": 0, "model": "none", "target-items": 3}
    spec = build_spec(spec_file=spec_file, seeds=SEEDS, crawl_id=None, flags=flags)
    assert [seed.url for seed in spec.seeds] == ["https://example.org/", "https://example.com/"]
    assert (spec.limits.max_pages, spec.limits.max_seconds, spec.frontier.max_depth) == (7, 9, 0)
    assert (spec.model, spec.objectives[0].target_items) == (None, 3)


@pytest.mark.parametrize(
    ("document", "flags", "expected_message"),
    [
        ({"objectives": []}, {"relevant": "prices"}, "--relevant needs --goal"),
        ({"objectives": [TITLES_OBJECTIVE, {"goal": "more"}]}, {"goal": "prices"}, "one objective"),
        ({"limits": 5}, {"max-pages": 3}, "limits is not an object"),
        ({}, {"field": ("a:one", "a:two")}, "each field once"),
    ],
)
def test_build_spec_rejects_inapplicable_flags(tmp_path, document, flags, expected_message):
    spec_file = write_spec(tmp_path, "example.com", **document)
    with pytest.raises(InputError, match=expected_message):
        build_spec(spec_file=spec_file, seeds=[], crawl_id=None, flags=flags)


def test_build_spec_requires_seed_unless_keep_open():
    assert build_spec(spec_file=None, seeds=[], crawl_id="new", flags={"keep-open": True}).seeds == []
    with pytest.raises(InputError, match="give a URL"):
        build_spec(spec_file=None, seeds=[], crawl_id=None, flags={})


def test_collect_seeds_names_flag_for_file_given_as_url(tmp_path):
    with pytest.raises(InputError, match="--spec"):
        collect_seeds([str(write_spec(tmp_path, "example.com"))], seeds_file=None)


async def test_build_spec_with_new_seeds_inherits_scope_and_budget_but_not_page_limit(crawls, serve):
    settings = {"frontier": {"exclude": ["/p/*"]}, "limits": {"max_pages": 1, "max_tokens": 9}}
    await crawls.run(
        {
            "seeds": [serve({"/": "<p>Home</p>"}).make_url()],
            "objectives": [TITLES_OBJECTIVE],
            "follow": "none",
            **settings,
        }
    )
    spec = build_spec(spec_file=None, seeds=SEEDS, crawl_id=crawls.make_crawl_id(), flags={})
    assert (spec.seeds, spec.frontier.exclude, len(spec.objectives)) == (SEEDS, ["/p/*"], 1)
    assert (spec.limits.max_pages, spec.limits.max_tokens) == (None, 9)
