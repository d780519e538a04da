"""Extracts an objective's fields from a JSON response, by matching each field to the name of a member.

The result is a template of JSONPath selectors, so values are converted and quoted as with written selectors.
"""

import re
from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from msgspec.structs import replace

from trailhound.extraction.detection.price_words import find_requested_period
from trailhound.extraction.detection.text_tree import convert_to_words
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.records.types import MAX_REFUSALS, ExtractionResult, Refusal
from trailhound.spec.json_paths import format_member_step
from trailhound.spec.selectors import Selectors
from trailhound.web.html.page import Page
from trailhound.web.json.columns import Column, find_collections, find_header, read_cells, read_columns
from trailhound.web.json.envelope import is_listing, iter_item_lists, simplify_name
from trailhound.web.json.values import format_text

_MAX_SAMPLED_ITEMS = 200
_MAX_COLUMNS = 300
_MAX_COLLECTIONS = 40
_MIN_SCORE = 0.5
_MIN_MARGIN = 0.08
_MIN_NAME_SIMILARITY = 0.62
_MIN_KIND_SIMILARITY = 0.7
_WRAPPER_NAMES = frozenset(("node", "attributes", "fields", "properties", "item", "data", "source", "offers"))
_GENERIC_LIST = re.compile(r"\.(?:items|results|children|entries|nodes|edges|hits|data)\[\*\]$")
_VALUE_NAMES = frozenset(
    (
        "name",
        "value",
        "amount",
        "text",
        "label",
        "title",
        "rendered",
        "rate",
        "average",
        "login",
        "current",
        "url",
        "href",
    )
)
"""The member that stands for its object, as in `brand.name` and `price.amount`."""
_QUALIFIER = re.compile(
    "cents?|minor|micros|pence|old|original|previous|was|compare|regular|list|msrp|min|max|shipping|tax"
    "|discount|id|count|first|last|middle|updated|modified|end|parent"
)
"""A member with such a word is another quantity than a field without it."""
_FILLER_WORDS = frozenset(("at", "on", "is", "has", "of", "in", "num", "count"))
_QUALIFIER_GROUPS = (
    frozenset(("old", "original", "previous", "was", "compare", "regular", "list", "msrp", "before")),
    frozenset(("count", "number", "many", "quantity", "total")),
    frozenset(("id", "identifier")),
)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value)) and not _is_url(value)


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/"))


def _has_digit(value: Any) -> bool:
    return not _is_url(value) and any(map(str.isdigit, format_text(value)))


_VALUE_TESTS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("name", "person", "job_title", "organization", "brand", "description"), _is_text),
    **dict.fromkeys(("location", "category", "currency"), _is_text),
    **dict.fromkeys(("price", "salary", "rating", "count", "date", "time", "duration", "phone"), _has_digit),
    **dict.fromkeys(("url", "image"), _is_url),
    "email": lambda value: "@" in format_text(value),
}


class _Match(NamedTuple):
    """The columns chosen for the fields in one collection."""

    each: str
    paths: dict[str, str]
    score: float
    refusals: list[Refusal]


def extract_json_records(query: RecordQuery, page: Page, data: Any) -> ExtractionResult:
    """Return a record for each item of the collection in `data` that fits the fields best.

    Most fields must match, or half of them in a response's only list. A field that two members fit about
    equally is null.
    """
    collections = find_collections([data] if isinstance(data, dict | list) else [])
    if is_listing(data):
        collections.pop("$", None)
    if isinstance(data, dict):  # One record may be wrapped, as in `{"product": {...}}`.
        collections |= {
            f"${format_member_step(name)}": [member]
            for name, member in data.items()
            if isinstance(member, dict)
        }
    # Beside other arrays, a list with only half of the fields may be one of filters or categories.
    has_one_list = is_listing(data) and sum(1 for _ in iter_item_lists(data)) == 1
    matches = []
    subject_paths: list[str] = []
    for each, items in list(collections.items())[:_MAX_COLLECTIONS]:
        is_subject = _is_named_by_goal(query, each)
        if not (is_subject or _GENERIC_LIST.search(each)) and each.startswith(tuple(subject_paths)):
            continue  # The variants or reviews of the goal's products are not products.
        match = _match_collection(query, each, items, find_header(data, items))
        if is_subject and match.paths and each.endswith("[*]"):
            subject_paths.append(each)
        matched_share = (len(match.paths) + len(match.refusals)) / len(query.fields)
        if match.paths and (
            matched_share > 0.5 or (matched_share == 0.5 and has_one_list and each.count("[*]") == 1)
        ):
            matches.append(match)
    if (best := max(matches, key=lambda match: match.score, default=None)) is None:
        return ExtractionResult([])
    result = SelectorExtractor(query.objective, Selectors(each=best.each, fields=best.paths))(page)
    return replace(
        result,
        refusals=[*best.refusals, *result.refusals][:MAX_REFUSALS],
        nulled_count=result.nulled_count + len(best.refusals) * len(result.records),
    )


def _is_named_by_goal(query: RecordQuery, each: str) -> bool:
    """Return whether the goal has a word of the path `each`, after the collection that contains it."""
    own_path = each.removesuffix("[*]").rpartition("[*]")[2]
    goal_words = {word.rstrip("s") for word in re.findall(r"\w+", query.objective.goal.lower())}
    return any(word.rstrip("s") in goal_words for word in _list_path_words(own_path))


def _list_path_words(path: str) -> list[str]:
    return convert_to_words(re.sub(r"\W+", " ", path)).split()


def _match_collection(query: RecordQuery, each: str, items: list[Any], header: list[str]) -> _Match:
    """Choose a column of `items` for each field. `header` names the cells, if the items are arrays."""
    values_by_column: dict[Column, dict[int, Any]] = {}
    for index, item in enumerate(items[:: len(items) // _MAX_SAMPLED_ITEMS + 1]):
        for column, value in (read_cells(item, header) if header else read_columns(item)).items():
            if column.names and not column.index_count and not _has_objects(value):
                values_by_column.setdefault(column, {})[index] = value
    values_by_column |= _read_only_variant_prices(items)
    # A member that is null in every item still claims its field, which must not move to a worse member.
    for name in items[0] if isinstance(items[0], dict) else ():
        if all(isinstance(item, dict) and item.get(name) is None for item in items):
            values_by_column[next(column for column in read_columns({name: 0}) if column.names)] = {}
    collection_words = frozenset(_list_path_words(each))
    scores = sorted(
        (
            (_score_column(query, field, column, list(values.values()), collection_words), field.name, column)
            for column, values in list(values_by_column.items())[:_MAX_COLUMNS]
            for field in query.fields
        ),
        reverse=True,
    )
    paths: dict[str, str] = {}
    refusals: dict[str, Refusal] = {}
    total = 0.0
    for score, name, column in scores:
        if score < _MIN_SCORE or name in paths or name in refusals or column.path in paths.values():
            continue
        rivals = [
            other.path
            for other_score, other_name, other in scores
            if other_name == name
            and other_score > score - _MIN_MARGIN
            and other.path not in paths.values()
            and values_by_column[other] != values_by_column[column]
        ]
        if rivals:
            refusals[name] = Refusal(
                name, f"{column.path} | {rivals[0]}", "two members fit the field about equally"
            )
        else:
            paths[name] = column.path
            total += score
    if _is_named_by_goal(query, each):
        total += 0.2
    # Between equal collections, prefer the outer one, and then the longer one.
    return _Match(
        each,
        paths,
        total - 0.05 * each.count("[*]") + 0.04 * min(len(items), 10) / 10,
        list(refusals.values()),
    )


def _read_only_variant_prices(items: list[Any]) -> dict[Column, dict[int, Any]]:
    """Return the price column of `items` that have exactly one variant each, and no price of their own."""
    for name in ("variants", "offers", "skus"):
        lists = [item.get(name) if isinstance(item, dict) and "price" not in item else None for item in items]
        variants = [members[0] for members in lists if isinstance(members, list) and len(members) == 1]
        prices = [variant.get("price") for variant in variants if isinstance(variant, dict)]
        if len(prices) == len(items) and any(prices) and not any(map(_has_objects, prices)):
            return {Column(f"@.{name}[0].price", ("price",)): dict(enumerate(prices))}
    return {}


def _has_objects(value: Any) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(member, dict | list) for member in value)
    )


def _score_column(
    query: RecordQuery, field: FieldQuery, column: Column, values: list[Any], collection_words: frozenset[str]
) -> float:
    """Return from 0 to 1 how surely `column` has the values of `field`."""
    names = [name for name in column.names[:-1] if simplify_name(name) not in _WRAPPER_NAMES]
    names.append(column.names[-1])
    if simplify_name("".join(names)) == simplify_name(field.name):
        return 1
    if not _fits_values(field, column, values):
        return 0
    words = " ".join(map(convert_to_words, names)).lower().split()
    if _has_other_qualifier(field, words):
        return 0
    score = _score_words(query, field, words)
    if len(names) > 1:
        parent_words = " ".join(map(convert_to_words, names[:-1])).lower().split()
        if simplify_name(names[-1]) in _VALUE_NAMES:
            return max(_score_words(query, field, parent_words) - 0.04, score if score >= 0.8 else 0)
        # `price.currency` is the item's currency, but `seller.email` is not surely its email address.
        leaf_score = _score_words(query, field, convert_to_words(names[-1]).lower().split())
        if _names_other_party(query, parent_words):
            leaf_score = 0
        return max(score if score >= 0.8 else 0, leaf_score - 0.35)
    own_words = [word for word in words if not {word, f"{word}s"} & collection_words]
    return max(score, _score_words(query, field, own_words) - 0.02) if own_words else score


def _names_other_party(query: RecordQuery, words: list[str]) -> bool:
    kind_scores = query.space.score_field_kinds(" ".join(words))
    return max(kind_scores, key=kind_scores.__getitem__) in ("person", "job_title", "organization", "brand")


def _fits_values(field: FieldQuery, column: Column, values: list[Any]) -> bool:
    if "[*]" in column.path and not (field.field_type.is_array or field.name.endswith("s")):
        return False
    scalars = [
        member
        for value in values
        for member in (value if isinstance(value, list) else [value])
        if member != ""
    ]
    if not scalars:
        return True
    is_flag = all(isinstance(value, bool) for value in scalars)
    if field.field_type.json_type == "boolean" or "whether" in field.words:
        return is_flag or (field.kind == "availability" and all(map(_is_text, scalars)))
    if is_flag:
        return field.kind in ("availability", "other") and not field.field_type.is_number
    test = _has_digit if field.field_type.is_number else _VALUE_TESTS.get(field.kind)
    return test is None or fmean(map(test, scalars)) >= 0.5


def _has_other_qualifier(field: FieldQuery, words: list[str]) -> bool:
    allowed = set(field.words).union(*(group for group in _QUALIFIER_GROUPS if group & field.words))
    if field.period and find_requested_period(" ".join(words)) not in (None, field.period):
        return True
    if field.is_old_price and _QUALIFIER_GROUPS[0].isdisjoint(words):
        return True
    if field.kind == "count":
        allowed.add("count")
    return any(_QUALIFIER.fullmatch(word) and word not in allowed for word in words)


def _get_stem(word: str) -> str:
    """Return a prefix that `published` shares with `publication`, and `isbn13` with `isbn`."""
    return word.rstrip("s0123456789")[:5]


def _score_words(query: RecordQuery, field: FieldQuery, words: list[str]) -> float:
    """Return how surely a member named by `words` means `field`: by its name, its description or its kind."""
    text, name_words = " ".join(words), set(convert_to_words(field.name).lower().split())
    if not text:
        return 0
    if set(words) == name_words:
        return 0.96
    similarity = query.space.compute_similarity([text], field.vectors)
    stems = {_get_stem(word) for word in words if word not in _FILLER_WORDS} - {""}
    if stems and stems <= set(map(_get_stem, field.words)):
        return 0.6 + 0.3 * max(similarity, 0) + 0.05 * min(len(words) - 1, 1)
    kind_scores = query.space.score_field_kinds(text)
    kind = max(kind_scores, key=kind_scores.__getitem__)
    if kind == field.kind and kind_scores[kind] >= _MIN_KIND_SIMILARITY and kind not in ("count", "code"):
        return 0.45 + 0.3 * max(similarity, 0.2)
    is_other_kind = field.kind != "other" and kind != field.kind and kind_scores[kind] >= _MIN_KIND_SIMILARITY
    return 0.35 + 0.4 * similarity if similarity >= _MIN_NAME_SIMILARITY and not is_other_kind else 0
