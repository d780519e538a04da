"""Learns a template with many records per page: cards, table rows, or terms with their definitions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from trailhound.extraction.field_reader import FieldReader, RawValue, get_field_type
from trailhound.extraction.induction.column_records import find_column_scopes
from trailhound.extraction.induction.element_paths import (
    ElementTrait,
    build_full_path,
    build_steps,
    build_text_predicate,
    find_stable_traits,
    generalize_path,
    get_element_chain,
    get_traits,
    to_css,
    to_xpath,
)
from trailhound.extraction.induction.field_rules import (
    NoRuleError,
    PeerRecord,
    ScopedExample,
    learn_field_rule,
)
from trailhound.extraction.induction.selector_candidates import get_record_siblings
from trailhound.extraction.induction.table_columns import build_row_selector, extend_to_irregular_rows
from trailhound.extraction.induction.templates import (
    build_field_selectors,
    compute_min_fields,
    find_identifying_field,
    get_example_fields,
)
from trailhound.extraction.induction.value_locator import LocatedExample, get_distinct_pages
from trailhound.extraction.query import CompiledSelector, get_owner_element
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import MAX_SELECTOR_LENGTH, Template
from trailhound.web.html.visible_text import HEADING_TAGS, Element, get_element_text

_MAX_SCOPES_TRIED = 8
_MAX_SCOPE_STEP_VARIANTS = 3
_MAX_ANCESTOR_LEVELS = 7
_MAX_SAMPLED_PEERS = 40
_MIN_STRUCTURE_OVERLAP = 0.5


class ListCandidate(NamedTuple):
    """A list template that may explain the examples."""

    template: Template
    cost: float
    other_record_count: int
    """An estimate of the records that it finds on the example pages in addition to the examples."""
    record_fields: set[str]
    """The fields that are read from each record, and not shared by all records of a page."""
    has_sibling_records: bool
    """Whether most of the other records are complete and distinct, and nested as the examples are."""


def learn_list_templates(objective: Objective, examples: Sequence[LocatedExample]) -> list[ListCandidate]:
    """Return the templates that read `examples` as items of a list, best first.

    Columns of tables are tried first, then rows under headers, and other record selectors only if those
    fail. Raise NoRuleError if record selectors match the examples but none gives a template.
    """
    ranked_scopes = [_rank_scopes(example) for example in examples]
    results: list[ListCandidate | NoRuleError] = []
    column_costs, column_scopes = find_column_scopes(examples)
    columns = _try_record_selectors(objective, column_costs, examples, column_scopes, is_column=True)
    if candidates := [
        result
        for result in columns
        if isinstance(result, ListCandidate)
        and (result.has_sibling_records or len(examples) > len(get_distinct_pages(examples)))
    ]:
        return candidates
    for costs in (_find_table_selectors(ranked_scopes), _find_record_selectors(examples, ranked_scopes)):
        results += _try_record_selectors(objective, costs, examples, ranked_scopes)
        if candidates := [result for result in results if isinstance(result, ListCandidate)]:
            break
    if not candidates and results and isinstance(results[0], NoRuleError):
        raise results[0]
    max_count = max([1, *(candidate.other_record_count for candidate in candidates)])
    return sorted(
        candidates, key=lambda candidate: candidate.cost - 2 * candidate.other_record_count / max_count
    )


def _rank_scopes(example: LocatedExample) -> list[Element]:
    """Return the elements that may be the scope of `example`, best first.

    Elements are ranked by the most values in them or their record siblings, then by the fewest inexact
    matches, then by the fewest descendants. A match is inexact if it is a substring or in an attribute.
    """
    # For each element, the fields that match inside it, and whether the field's best match is inexact.
    fields_by_element: dict[Element, dict[str, bool]] = defaultdict(dict)
    for name, matches in example.matches.items():
        for match in matches:
            is_inexact = bool(match.extra_length or match.node.attribute)
            for element in islice((match.element, *match.element.iterancestors()), _MAX_ANCESTOR_LEVELS):
                fields_by_element[element].setdefault(name, is_inexact)

    min_field_count = min(2, len(example.matches))
    sort_keys: dict[Element, tuple[int, int, int]] = {}
    for element in fields_by_element:
        if element.tag in ("html", "head", "body", "title"):
            continue
        fields: dict[str, bool] = {}
        for root in (*reversed(get_record_siblings(element)), element):
            fields |= fields_by_element.get(root, {})
        if len(fields) >= min_field_count:
            inexact_count = sum(1 for is_inexact in fields.values() if is_inexact)
            sort_keys[element] = -len(fields), inexact_count, sum(1 for _ in element.iter())
    return sorted(sort_keys, key=sort_keys.__getitem__)


def _find_table_selectors(ranked_scopes: list[list[Element]]) -> dict[str, float]:
    """Return one record selector with cost 0 if every example is a row under headers, or else none."""
    row_selectors = [
        next(filter(None, map(build_row_selector, scopes[:_MAX_SCOPES_TRIED])), "")
        for scopes in ranked_scopes
    ]
    return {" | ".join(dict.fromkeys(row_selectors)): 0} if all(row_selectors) else {}


def _find_record_selectors(
    examples: Sequence[LocatedExample], ranked_scopes: list[list[Element]]
) -> dict[str, float]:
    """Return the candidates for the template's `each`, with their costs, from the first example's scopes."""
    scopes_by_tag_path: dict[object, Element] = {}
    for scope in ranked_scopes[0]:
        scopes_by_tag_path.setdefault(_get_tag_path(scope), scope)
    costs: dict[str, float] = {}
    for scope in islice(scopes_by_tag_path.values(), _MAX_SCOPES_TRIED):
        counterparts = [
            [other for other in scopes if other.tag == scope.tag][:1] for scopes in ranked_scopes[1:]
        ]
        stable_traits = find_stable_traits(get_distinct_pages(examples), [[scope], *counterparts])
        for selector, cost in _iter_scope_selectors(scope, stable_traits, examples):
            costs.setdefault(selector, cost)
    return costs


def _iter_scope_selectors(
    scope: Element, stable_traits: set[ElementTrait], examples: Sequence[LocatedExample]
) -> Iterator[tuple[str, float]]:
    """Yield `(selector, cost)` for selectors that match `scope` and similar elements on its page."""
    elements = get_element_chain(scope.getroottree().getroot(), scope)
    *parent_steps, _ = build_full_path(elements, stable_traits)
    for rank, step in enumerate(build_steps(scope, stable_traits)[:_MAX_SCOPE_STEP_VARIANTS]):
        cost = 0.1 * rank + (0 if step.attribute else 0.4)
        path = (*parent_steps, step)
        long_path = generalize_path(path, max_landmarks=len(elements))
        short_path = generalize_path(path, max_landmarks=2)
        # The outermost landmark limits matches to one page region. Intermediate ones vary with the nesting.
        outer_landmarks = long_path[: len(long_path) - len(short_path)]
        region = [landmark for landmark in outer_landmarks if landmark.tag != "body"][:1]
        yield to_css((*region, *short_path)), cost
        yield to_css(long_path), cost + 0.3
        yield to_css(generalize_path(path, max_landmarks=1)), cost + 2.1
    if len(get_distinct_pages(examples)) > 1 and len(elements) > 1:
        heading = next(elements[-2].itersiblings("*", preceding=True), None)
        if heading is not None and heading.tag in HEADING_TAGS[1:]:
            item_xpath = to_xpath(build_full_path(elements[-1:], stable_traits))
            yield (
                f"//{heading.tag}[{build_text_predicate(heading)}]/following-sibling::*[1]{item_xpath}",
                -1.5,
            )


def _try_record_selectors(
    objective: Objective,
    costs: dict[str, float],
    examples: Sequence[LocatedExample],
    ranked_scopes: list[list[Element]],
    *,
    is_column: bool = False,
) -> Iterator[ListCandidate | NoRuleError]:
    """Yield a candidate or an error for each selector in `costs` that matches a scope of every example.

    Of the selectors that match the same elements, only the cheapest is tried.
    """
    tried_matches = set()
    selectors = (selector for selector in costs if len(selector) <= MAX_SELECTOR_LENGTH)
    for selector in sorted(selectors, key=costs.__getitem__):
        compiled = CompiledSelector(selector)
        pages_by_scope = {
            scope: page
            for page in get_distinct_pages(examples)
            for scope in compiled.find_elements(page.tree)
        }
        matched = frozenset(pages_by_scope)
        if matched in tried_matches or not (
            scoped_examples := _assign_scopes(examples, ranked_scopes, matched)
        ):
            continue
        tried_matches.add(matched)
        example_scopes = {scope for _, scope in scoped_examples}
        peers = [
            PeerRecord(page, scope) for scope, page in pages_by_scope.items() if scope not in example_scopes
        ]
        try:
            yield _learn_candidate(
                objective,
                scoped_examples,
                peers,
                record_selector=selector,
                selector_cost=costs[selector],
                is_column=is_column,
            )
        except NoRuleError as error:
            yield error


def _assign_scopes(
    examples: Sequence[LocatedExample], ranked_scopes: list[list[Element]], matched: Collection[Element]
) -> list[ScopedExample]:
    """Give each example its best unassigned scope in `matched`. Return [] if an example has none."""
    assigned: dict[Element, ScopedExample] = {}
    for example, scopes in zip(examples, ranked_scopes, strict=True):
        scope = next((element for element in scopes if element in matched and element not in assigned), None)
        if scope is None:
            return []
        assigned[scope] = ScopedExample(example, scope)
    return list(assigned.values())


def _learn_candidate(
    objective: Objective,
    scoped_examples: list[ScopedExample],
    peers: list[PeerRecord],
    *,
    record_selector: str,
    selector_cost: float,
    is_column: bool,
) -> ListCandidate:
    """Learn the fields of the template whose `each` is `record_selector`, or raise NoRuleError."""
    examples = [example for example, _ in scoped_examples]
    if _have_same_label(scoped_examples):
        raise NoRuleError(next(iter(examples[0].matches)))
    example_structures = [_describe_structure(scope) for _, scope in scoped_examples]
    sampled_peers = peers[:: len(peers) // _MAX_SAMPLED_PEERS + 1]
    similar_peers = [peer for peer in sampled_peers if _has_similar_structure(peer.scope, example_structures)]
    learned_rules = {
        name: learn_field_rule(objective, name, scoped_examples, similar_peers, is_column=is_column)
        for name in get_example_fields(objective, examples)
    }
    in_record_rules = {name: learned for name, learned in learned_rules.items() if learned.is_in_record}
    has_one_example_per_page = len(examples) == len(get_distinct_pages(examples))
    if len(in_record_rules) < min(2, len(learned_rules)) and has_one_example_per_page:
        raise NoRuleError(next(iter(learned_rules)))

    readers = {
        name: FieldReader(rule, get_field_type(objective, name, rule))
        for name, (rule, *_) in in_record_rules.items()
    }
    values_by_peer = {peer: _read_first_values(readers, peer) for peer in sampled_peers}
    fields_by_peer = {peer: set(values) for peer, values in values_by_peer.items()}
    identifying = find_identifying_field(objective, examples, in_record_rules)
    required = _find_required_fields(
        examples,
        field_names=in_record_rules,
        identifying=identifying,
        fields_by_peer=fields_by_peer,
        similar_peers=similar_peers,
    )
    template = Template(
        each=record_selector,
        fields=build_field_selectors(learned_rules, required=identifying, identifying=identifying),
        having=sorted(required - set(identifying)),
        min_fields=compute_min_fields(examples, learned_rules),
    )

    extracted_peers = [peer for peer, names in fields_by_peer.items() if names and required <= names]
    example_values = [
        _read_first_values(readers, PeerRecord(example.page, scope)) for example, scope in scoped_examples
    ]
    for peer in extracted_peers:
        if peer.scope.tag != "dt" and (name := _find_shared_field(values_by_peer[peer], example_values)):
            raise NoRuleError(name)
    example_paths = {_get_tag_path(scope) for _, scope in scoped_examples}
    sibling_count = sum(
        1
        for peer in extracted_peers
        if _get_tag_path(peer.scope) in example_paths
        and _is_distinct_record(values_by_peer[peer], example_values, len(learned_rules))
    )
    min_fields = compute_min_fields(examples, in_record_rules)
    plausible_count = sum(
        1 for peer in extracted_peers if peer in similar_peers and len(fields_by_peer[peer]) >= min_fields
    )
    precision = (plausible_count + 1) / (len(extracted_peers) + 1)
    fields_cost = sum(learned.cost for learned in learned_rules.values()) + 3 * (1 - precision)
    return ListCandidate(
        template=extend_to_irregular_rows(template, scoped_examples, learned_rules),
        cost=selector_cost + fields_cost,
        other_record_count=plausible_count * len(peers) // max(1, len(sampled_peers)),
        record_fields=set(in_record_rules),
        has_sibling_records=sibling_count > 0 and 3 * sibling_count >= len(extracted_peers),
    )


def _have_same_label(scoped_examples: list[ScopedExample]) -> bool:
    """Return whether all scopes have the same `dt` or `th` label, and so are properties, not records."""
    labels = [scope if scope.tag == "dt" else scope.find("th") for _, scope in scoped_examples]
    texts = {None if label is None else get_element_text(label) for label in labels}
    return (
        len(scoped_examples) > 1
        and len(texts) == 1
        and None not in texts
        and texts.isdisjoint(map(str, scoped_examples[0].example.data.values()))
    )


def _describe_structure(scope: Element) -> set[object]:
    """Return the tags and best traits of three levels of descendants, and the first record sibling's tag."""
    descendants = scope.xpath("* | */* | */*/*")
    structure: set[object] = {(element.tag, *get_traits(element)[:1]) for element in descendants}
    return structure | {sibling.tag for sibling in get_record_siblings(scope)[:1]}


def _has_similar_structure(scope: Element, example_structures: list[set[object]]) -> bool:
    structure = _describe_structure(scope)
    return any(len(structure & other) >= _MIN_STRUCTURE_OVERLAP * len(other) for other in example_structures)


def _get_tag_path(scope: Element) -> tuple[object, ...]:
    return tuple(element.tag for element in (scope, *scope.iterancestors()))


def _read_first_values(readers: dict[str, FieldReader], record: PeerRecord) -> dict[str, RawValue]:
    """Return the first value of each field that has one in `record`."""
    return {
        name: raw_values[0]
        for name, reader in readers.items()
        if (raw_values := reader.find_raw_values(record.scope, record.page))
    }


def _find_shared_field(values: dict[str, RawValue], example_values: list[dict[str, RawValue]]) -> str | None:
    """Return a field of another record, `values`, that is read from the same text as in an example."""
    for example in example_values:
        for name in values.keys() & example.keys():
            element, example_element = (
                get_owner_element(record[name].source.match) for record in (values, example)
            )
            # A cell with a colspan does belong to several records.
            is_spanning = element is not None and element.xpath("ancestor-or-self::*[@colspan > 1]")
            if element is example_element and values[name].value == example[name].value and not is_spanning:
                return name
    return None


def _is_distinct_record(
    values: dict[str, RawValue], example_values: list[dict[str, RawValue]], field_count: int
) -> bool:
    """Return whether `values` repeats no example, and has an example's fields or most of `field_count`."""
    is_complete = 2 * len(values) > field_count or any(
        values.keys() >= example.keys() for example in example_values
    )
    return is_complete and not any(
        all(name in example and example[name].value == value for name, (value, _) in values.items())
        for example in example_values
    )


def _find_required_fields(
    examples: Sequence[LocatedExample],
    *,
    field_names: Collection[str],
    identifying: Collection[str],
    fields_by_peer: dict[PeerRecord, set[str]],
    similar_peers: list[PeerRecord],
) -> set[str]:
    """Return `identifying`, and the fields that separate records from dissimilar peers such as adverts."""
    required = set(identifying)
    for name in field_names:
        false_positives = [
            names for peer, names in fields_by_peer.items() if peer not in similar_peers and required <= names
        ]
        is_in_all_examples = all(name in example.matches for example in examples)
        is_in_all_records = is_in_all_examples and all(name in fields_by_peer[peer] for peer in similar_peers)
        if is_in_all_records and any(name not in names for names in false_positives):
            required.add(name)
    return required
