import pytest

from tests.extraction.helpers import (
    apply_selectors,
    extract_data,
)
from trailhound.errors import InputError
from trailhound.extraction import extractor
from trailhound.records.types import MAX_REFUSAL_TEXT_LENGTH, MAX_REFUSALS, ExtractionResult, Refusal
from trailhound.spec import Selectors, parse_spec


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("h3", "Desk lamp"),
        ("h3::text", "Desk lamp"),
        ("p::text", "Now $1,299.50"),
        ("p ::text", "Now only $1,299.50"),
        ("a::attr(href)", "http://s.test/shop/desk#top"),
        ("img::attr(src)", "http://cdn.example/desk.png"),
        (":scope::attr(id)", "a"),
        ("::attr(id)", "a"),
        ("li::attr(id)", "a"),
        (":scope > i", "brass"),
        (":scope + li a", "Floor lamp"),
        ("h2, i", "brass"),
        (".//a/@href", "http://s.test/shop/desk#top"),
        ("h3/a/text()", "Desk lamp"),
        ("//h1", "Lamps"),
        ("following::dd[1]", "Monday"),
        ("count(.//i)", "2"),
        ("substring-after(//title, '| ')", "Shop"),
        ("i[last()][//dl//dd = 'Monday']", "small"),
        ({"select": "p", "after": "$", "before": ".5"}, "1,299"),
        ({"select": "p", "word": -1}, "$1,299.50"),
        ({"select": "p", "type": "number"}, 1299.5),
        ({"select": "i", "type": "array"}, ["brass", "small"]),
    ],
)
def test_extractor_supports_css_and_xpath_forms(selector, expected):
    assert extract_data({"each": "li.item", "fields": {"it": selector}})[0] == {"it": expected}


def test_extractor_nulls_missing_fields_and_drops_empty_records():
    assert extract_data({"each": "li", "fields": {"name": "h3", "tag": "i"}}) == [
        {"name": "Desk lamp", "tag": "brass"},
        {"name": "Floor lamp", "tag": None},
    ]


def test_extractor_resolves_scope_to_matched_element():
    assert extract_data({"each": "h3", "fields": {"name": ":scope"}}) == [
        {"name": "Desk lamp"},
        {"name": "Floor lamp"},
    ]


def test_extractor_prefers_css_matches_inside_scope():
    assert extract_data({"each": ".a", "fields": {"it": "div"}}, "<div class=a>out <div>in</div></div>") == [
        {"it": "in"}
    ]


def test_extractor_drops_record_without_required_field():
    fields = {"name": "h3", "tag": {"select": "i", "required": True}}
    assert extract_data({"each": "li", "fields": fields}) == [{"name": "Desk lamp", "tag": "brass"}]


def test_extractor_uses_first_matching_template():
    selectors = {
        "when": ["table"],
        "fields": {"it": "h1"},
        "otherwise": [{"when": ["dl"], "fields": {"it": "dd"}}],
    }
    assert extract_data(selectors) == [{"it": "Monday"}]
    assert apply_selectors(selectors, "<h1>About</h1>") == ExtractionResult([], 0)


def test_extractor_quotes_element_text_and_attribute_values():
    record = apply_selectors({"each": "#b", "fields": {"name": "h3", "link": "a::attr(href)"}}).records[0]
    assert record.quote == "Floor lamp\nhttp://s.test/floor"


def test_extractor_quotes_excerpts_of_long_element():
    html = f"<div><p>{'filler ' * 5000} Code: X-17; {'filler ' * 5000}</p><b>Lamp</b></div>"
    fields = {"name": "b", "code": {"select": "p", "after": "Code:", "before": ";"}}
    (record,) = apply_selectors({"each": "div", "fields": fields}, html).records
    assert len(record.quote) < 200
    assert "Code: X-17;" in record.quote
    assert "Lamp" in record.quote


def test_extractor_converts_to_schema_and_refuses_invalid_records():
    schema = {
        "properties": {
            "price": {"anyOf": [{"$ref": "#/$defs/money"}, {"type": "null"}]},
            "sizes": {"type": "array", "items": {"type": "integer"}},
            "new": {"type": "boolean"},
        },
        "$defs": {"money": {"type": "number", "maximum": 5000}},
    }
    html = """<p><b>1.299,50 €</b><i>1,000</i><i>2</i><u>Yes</u><p><b>7</b>
              <p><b>9000</b><p><b>1,299</b><p><b>ask us</b><p><b>1</b><i>2.5</i>"""
    result = apply_selectors(
        {"each": "p", "fields": {"price": "b", "sizes": "i", "new": "u"}}, html, schema=schema
    )
    assert [record.data for record in result.records] == [
        {"price": 1299.5, "sizes": [1000, 2], "new": True},
        {"price": 7, "sizes": [], "new": None},
        {"price": 1, "sizes": None, "new": None},
    ]
    assert (result.rejected_count, result.nulled_count) == (3, 1)
    assert [(refusal.field, refusal.value, refusal.is_record_dropped) for refusal in result.refusals] == [
        ("price", "9000", True),
        ("price", "1,299", True),
        ("price", "ask us", True),
        ("sizes", "2.5", False),
    ]


@pytest.mark.parametrize("required", [[], ["price"]])
def test_unconvertible_field_is_null_unless_schema_requires_it(required):
    schema = {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}, "required": required}
    html = "<h1>Lamp</h1><p>Out of stock</p>"
    result = apply_selectors({"fields": {"name": "h1", "price": "p"}}, html, schema=schema)
    assert [record.data for record in result.records] == (
        [] if required else [{"name": "Lamp", "price": None}]
    )
    assert result.refusals == [
        Refusal(
            "price", "Out of stock", "text 'Out of stock' has no number", is_record_dropped=bool(required)
        )
    ]


def test_refusals_are_bounded_and_all_are_counted():
    html = "".join(f"<p><b>Lamp</b><i>{'x' * length}</i>" for length in range(300, 0, -3))
    selectors = {"each": "p", "fields": {"name": "b", "price": {"select": "i", "type": "number"}}}
    result = apply_selectors(selectors, html)
    assert (len(result.records), result.nulled_count, len(result.refusals)) == (100, 100, MAX_REFUSALS)
    assert max(len(refusal.value) for refusal in result.refusals) == MAX_REFUSAL_TEXT_LENGTH


@pytest.mark.parametrize(
    ("language", "decimal", "expected"), [("en", None, 1299), ("de", None, 1.299), ("de", ".", 1299)]
)
def test_extractor_takes_decimal_mark_from_rule_or_language(language, decimal, expected):
    fields = {"n": {"select": "p", "type": "number", "decimal": decimal}}
    assert extract_data({"fields": fields}, f"<html lang={language}><p>1,299") == [{"n": expected}]


@pytest.mark.parametrize(
    "selectors",
    [
        *(
            {"fields": {"it": invalid_selector}}
            for invalid_selector in ["h3 >", "a::href", "a::attr()", "//a[", "a:hovering", "", "(" * 1500]
        ),
        *(
            {"fields": {"it": f"//a[{invalid_selector}]"}}
            for invalid_selector in ["document('x')", "$x", "re:test(., 'a')", "in-time()"]
        ),
        *(
            {"each": invalid_selector, "fields": {"it": "a"}}
            for invalid_selector in ["a::attr(href)", "a::text", "count(//a)", "//a/text()"]
        ),
        {"fields": {"it": {"select": "a", "afer": "x"}}},
    ],
)
def test_parse_spec_rejects_invalid_selector(selectors):
    with pytest.raises(InputError, match=r"objectives\[0\]\.selectors\.(each|fields\.it)"):
        parse_spec({"seeds": ["http://s.test/"], "objectives": [{"goal": "lamps", "selectors": selectors}]})


@pytest.mark.parametrize(
    "selector",
    ["//*[count(//*[count(//*[count(//*) > 1]) > 1]) > 1]", "//*/following::*/preceding::*", "p ~ p ~ p ~ p"],
)
def test_extractor_counts_timeout_as_refused_record(selector, monkeypatch):
    monkeypatch.setattr(extractor, "MAX_CPU_SECONDS_PER_PAGE", 0.05)
    result = apply_selectors({"fields": {"it": selector}}, "<p>x</p>" * 3000)
    assert (result.records, result.rejected_count) == ([], 1)
    assert "CPU time" in result.refusals[0].reason


def test_selectors_dump_preserves_shorthand():
    spec_value = {"each": "li", "fields": {"name": "h3", "first": {"select": "p", "word": 0}}}
    assert Selectors.model_validate(spec_value).model_dump() == spec_value
