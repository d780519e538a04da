"""JSONPath selectors, written and learned, on JSON responses and on embedded JSON."""

import json
from datetime import datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, ValidationError

from trailhound.errors import InputError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.partial_learner import learn_available_selectors
from trailhound.extraction.next_page import find_next_pages
from trailhound.extraction.replay.verification import learn_verified_selectors, replay_selectors
from trailhound.records.pydantic_models import to_model_instance
from trailhound.spec import Objective, Selectors
from trailhound.web.html.page import UnreadableError, parse_page
from trailhound.web.json.envelope import find_error_message, remove_envelope

LAMPS = {
    "meta": {"currency": "EUR", "next_cursor": None},
    "items": [
        {
            "id": 1,
            "name": "Desk",
            "price": {"amount": 19.5},
            "tags": ["a", "b"],
            "in-stock": False,
            "@type": "P",
        },
        {"id": 2, "name": "Floor", "price": {"amount": 0}, "tags": [], "in-stock": True, "@type": "P"},
    ],
}


def make_page(data, content_type="application/json", path="/api"):
    body = data if isinstance(data, str | bytes) else json.dumps(data)
    return parse_page(
        f"http://s.test{path}", body if isinstance(body, bytes) else body.encode(), content_type
    )


def make_html(*scripts):
    return make_page(f"<title>Shop</title><p>Welcome</p>{''.join(scripts)}", "text/html")


def make_json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def apply_selectors(page, selectors, **options):
    objective = Objective.model_validate({"goal": "lamps", "selectors": selectors, **options})
    return SelectorExtractor(objective, objective.selectors)(page)


def extract_values(page, each, path):
    return [
        record.data["x"] for record in apply_selectors(page, {"each": each, "fields": {"x": path}}).records
    ]


@pytest.mark.parametrize("each", ["$.items[*]", "$.items", "items", "items[*]", "$..items[?@.id]"])
@pytest.mark.parametrize(
    "path", ["$.price.amount", "@.price.amount", "price.amount", "$['price'].amount", "@..amount"]
)
def test_paths_may_be_written_in_several_ways(each, path):
    assert extract_values(make_page(LAMPS), each, path) == [19.5, 0]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("in-stock", [False, True]),
        ("$.@type", ["P", "P"]),
        ("@type", ["P", "P"]),
        ("tags", [["a", "b"], []]),
        ("tags[*]", [["a", "b"]]),
        ("tags.1", ["b"]),
        ("price", [{"amount": 19.5}, {"amount": 0}]),
        ("$.items[*].id", [1, 2]),
        ({"select": "name", "after": "e"}, ["sk"]),
        ({"select": "id", "type": "string"}, ["1", "2"]),
    ],
)
def test_values_keep_their_json_types(path, expected):
    assert extract_values(make_page(LAMPS), "$.items[*]", path) == expected


def test_root_path_reads_document_only_beside_relative_paths():
    for name_path, expected in [("name", "EUR"), ("$.name", None)]:
        selectors = {"each": "$.items[*]", "fields": {"name": name_path, "currency": "$.meta.currency"}}
        assert apply_selectors(make_page(LAMPS), selectors).records[0].data == {
            "name": "Desk",
            "currency": expected,
        }


def test_numbers_stay_exact_and_quote_is_source_text():
    item = '{"id":123456789012345678901234567890,"a":19.90,"b":0.12345678901234567890123,"c":NaN}'
    (record,) = apply_selectors(
        make_page(f"[{item}]"), {"each": "$[*]", "fields": {name: name for name in ("id", "a", "b", "c")}}
    ).records
    assert record.data == {
        "id": 123456789012345678901234567890,
        "a": 19.9,
        "b": "0.12345678901234567890123",
        "c": None,
    }
    assert type(record.data["a"]) is float and record.quote == item.replace("NaN", "null")


def test_schema_converts_and_refuses():
    class Row(BaseModel):
        id: str
        price: Decimal
        count: int | None = None
        at: datetime | None = None

    body = """[{"id": 7, "price": 0.12345678901234567890123, "count": "1", "at": 1700000000},
               {"id": "b", "price": "1.299", "count": 1.5, "at": "2024-03-05T10:00:00.123Z"},
               {"id": "c", "price": {"a": 1}}]"""
    result = apply_selectors(
        make_page(body), {"each": "$[*]", "fields": {name: name for name in Row.model_fields}}, schema=Row
    )
    assert [to_model_instance(Row, record.data) for record in result.records] == [
        Row(id="7", price="0.12345678901234567890123", count=1, at="2023-11-14T22:13:20Z"),
        Row(id="b", price="1.299", at="2024-03-05T10:00:00.123Z"),
    ]
    assert (result.rejected_count, result.nulled_count) == (1, 1)


def test_paths_that_miss_every_item_are_reported():
    result = apply_selectors(make_page(LAMPS), {"each": "$.items[*]", "fields": {"x": "title"}})
    assert not result.records and '"name":"Desk"' in result.refusals[0].value


@pytest.mark.parametrize(
    ("selectors", "message"),
    [
        ({"each": "$.items[", "fields": {"x": "a"}}, r"'\$.items\[' is not valid JSONPath"),
        ({"each": "$[*]", "fields": {"x": "a[?]"}}, "is not valid JSONPath"),
        ({"each": "$[*]", "fields": {"x": "h3::text"}}, "'h3::text' is not valid JSONPath"),
        (
            {"each": "$[*]", "fields": {"x": {"select": "a", "line": 0}}},
            "'line', which does not apply to JSON",
        ),
        ({"each": "$[*]", "fields": {"x": "a"}, "next": "$.."}, "is not valid JSONPath"),
        ({"each": "$[*]", "fields": {"x": "a"}, "next": {}}, "give 'select'"),
    ],
)
def test_bad_path_is_spec_error(selectors, message):
    with pytest.raises(ValidationError, match=message):
        Selectors.model_validate(selectors)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('{"x": "é"}\r\n\n{"x": "\\ud83d"}\n', "application/x-ndjson"),
        ('{"x": "é"}\n{"x": "\\ud83d"}', "text/plain"),
        ('\ufeff[{"x": "é"}, {"x": "\\ud83d"}]', "application/vnd.api+json"),
        (')]}\',\n[{"x": "é"}, {"x": "\\ud83d"}]', "text/html"),
        ('[{"x": "é"}, {"x": "\\ud83d"}]'.encode("utf-16"), "application/json"),
        ('[{"x": "é"}, {"x": "\\ud83d"}]'.encode("latin-1"), "application/json; charset=iso-8859-1"),
    ],
)
@pytest.mark.parametrize("each", ["$", "$[*]"])
def test_formats_and_encodings(body, content_type, each):
    assert extract_values(make_page(body, content_type), each, "x") == ["é", "\ufffd"]


def test_every_prefix_of_a_document_is_truncated():
    body = json.dumps({"a": [1.5e-30, -2, True, None, 'é"'], "b": {}})
    for length in range(1, len(body)):
        with pytest.raises(UnreadableError) as raised:
            make_page(body[:length])
        assert raised.value.cause == "truncated", body[:length]


def test_text_that_starts_with_bracket_is_not_json():
    assert make_page("[1] A footnote", "text/plain").json is None


@pytest.mark.parametrize(
    ("data", "is_error"),
    [
        ({"errors": [{"message": "Too complex"}], "data": {"products": None}}, True),
        ({"ok": False, "error": "ratelimited"}, True),
        ({"status": 500, "message": "Oops"}, True),
        ({"error": None, "items": []}, False),
        ({"errors": [{"message": "partial"}], "data": {"products": [{"id": 1}]}}, False),
        ({"id": 4, "status": "failed", "error": "disk full"}, False),
        ({"code": 200, "message": "ok"}, False),
    ],
)
def test_error_bodies(data, is_error):
    assert (find_error_message(data) is not None) == is_error


@pytest.mark.parametrize(
    ("script", "each"),
    [
        (make_json_ld(LAMPS) * 2, "$.items[*]"),
        (make_json_ld({"@graph": [{"@type": "Shop", "name": "S"}, *LAMPS["items"]]}), "$[?@['@type']=='P']"),
        ("".join(map(make_json_ld, LAMPS["items"])), "$[?@['@type']=='P']"),
        (
            f"<script id=__NEXT_DATA__ type=application/json>{json.dumps({'props': LAMPS})}</script>",
            "$.props.items[*]",
        ),
        (f"<script>var a = {{b: 1}}; window.STATE = {json.dumps(LAMPS)}; run()</script>", "$.STATE.items[*]"),
        (f"<script>window['S']=JSON.parse({json.dumps(json.dumps(LAMPS))})</script>", "$..items[*]"),
        (f"<script>S = JSON.parse('{json.dumps(LAMPS)}')</script>", "$.items[*]"),
    ],
)
def test_embedded_json_is_selected_and_learned(script, each):
    page = make_html('<script type="application/json">{broken</script>', script)
    assert extract_values(page, each, "name") == ["Desk", "Floor"]
    assert learn_and_extract(page, {"x": "Floor", "id": 2})[1] == [
        {"x": "Desk", "id": 1},
        {"x": "Floor", "id": 2},
    ]


def learn_and_extract(page, *examples, other_page=None):
    objective = Objective(goal="lamps", examples=[{"url": page.url, "data": data} for data in examples])
    samples = {"s.test": [(page, [data]) for data in examples]}
    learned = learn_available_selectors(objective, samples, skips_failed_sites=False).selectors
    selectors = json.loads(learned.model_dump_json())
    return selectors, [record.data for record in apply_selectors(other_page or page, selectors).records]


def test_examples_learn_paths_document_values_and_next():
    example = {"title": "desk", "cost": "19.50", "labels": ["a", "b"], "currency": "EUR"}
    selectors, records = learn_and_extract(make_page(LAMPS), example)
    assert selectors == {
        "each": "$.items[*]",
        "fields": {
            "title": "@.name",
            "cost": "@.price.amount",
            "labels": "@.tags",
            "currency": "$.meta.currency",
        },
        "next": "$.meta.next_cursor",
    }
    assert records[1] == {"title": "Floor", "cost": 0, "labels": [], "currency": "EUR"}


@pytest.mark.parametrize(
    "wrap_rows",
    [
        lambda rows: [{"rank": 1, "name": name, "id": number} for name, number in rows],
        lambda rows: {"data": {"edges": [{"node": {"n": name, "k": number}} for name, number in rows]}},
        lambda rows: {"byId": {f"p{number}": {"n": name, "k": number} for name, number in rows}},
        lambda rows: {"groups": [{"rows": [[number, name]]} for name, number in rows]},
        lambda rows: {
            "featured": {"n": "A", "k": 1},
            "all": [{"n": name, "k": number} for name, number in rows],
        },
    ],
)
def test_one_example_generalizes_to_other_page(wrap_rows):
    pages = [make_page(wrap_rows(rows)) for rows in ([("A", 1), ("B", 2)], [("C", 3), ("D", 4)])]
    _, records = learn_and_extract(pages[0], {"name": "A", "id": 1}, other_page=pages[1])
    assert records == [{"name": "C", "id": 3}, {"name": "D", "id": 4}]


def test_example_that_is_not_in_json_is_error():
    with pytest.raises(InputError, match="'Wall', is not on"):
        learn_and_extract(make_page(LAMPS), {"name": "Wall"})


def test_model_records_teach_selectors_until_items_gain_a_member():
    def make_sample(number, **extra):
        page = make_page({"items": [{"n": f"L{number}", "p": number, **extra}]}, path=f"/{number}")
        return page, [{"name": f"L{number}", "price": str(number)}]

    objective = Objective(goal="lamps", fields={"name": "name", "price": "price"})
    verified = learn_verified_selectors(objective, list(map(make_sample, range(1, 5))))
    page, expected = make_sample(9)
    replay = replay_selectors(objective, verified.selectors, page)
    assert replay.has_same_records(expected) and replay.features <= verified.features
    assert (
        not replay_selectors(objective, verified.selectors, make_sample(9, sale=1)[0]).features
        <= verified.features
    )


@pytest.mark.parametrize(
    ("query", "envelope", "rule", "expected"),
    [
        ("", {"next": "?p=2"}, "next", "?p=2"),
        ("", {"_links": {"next": {"href": "/api?p=2"}}}, None, "?p=2"),
        ("?a=%2C", {"nextPageToken": "x/y"}, "$.nextPageToken", "?a=%2C&pageToken=x%2Fy"),
        ("?after=1&z=1", {"end": "k"}, "$.end", "?after=k&z=1"),
        ("?per_page=2", {"next_page": 2}, "$.next_page", "?per_page=2&page=2"),
        ("?page=1&per_page=2", {"next": 2}, "$.next", "?page=2&per_page=2"),
        ("", {"more": True}, {"select": "items[-1].id", "parameter": "from", "while": "more"}, "?from=2"),
        ("", {"more": False}, {"select": "items[-1].id", "parameter": "from", "while": "more"}, None),
        ("?offset=4", {}, {"parameter": "offset"}, "?offset=6"),
        ("?page=0", {}, {"parameter": "page"}, "?page=1"),
        ("?page=9", {"items": []}, {"parameter": "page"}, None),
        *(("", {"next": value}, "$.next", None) for value in (None, "", False, 0)),
        ("", {"endCursor": "k"}, "$.endCursor", "error"),
        ("", {"next": True}, "$.next", "error"),
        ("", {"next_cursor": "k" * 3000}, "$.next_cursor", "error"),
    ],
)
def test_next_page(query, envelope, rule, expected):
    page = make_page({"items": LAMPS["items"], **envelope}, path=f"/api{query}")
    selectors = Selectors.model_validate({"each": "$.items[?@.id > 1]", "fields": {"id": "id"}, "next": rule})
    links = find_next_pages(page, [selectors], "", follows_links=True)
    outcomes = ["error" if link.error else link.url.removeprefix("http://s.test/api") for link in links]
    assert outcomes == ([expected] if expected else [])


def test_envelope_removal_keeps_data_that_is_named_like_pagination():
    links = {"next": {"href": "/2"}, "first": "/1"}
    data = {
        "first": "Ann",
        "items": [{"page": 3}],
        "links": links,
        "meta": {"name": "a", "page": 1, "took": 3},
    }
    assert remove_envelope(data) == {
        "first": "Ann",
        "items": [{"page": 3}],
        "links": {},
        "meta": {"name": "a"},
    }
