"""Learns a template with one record per page, and the `when` conditions that exclude other templates."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from trailhound.extraction.field_reader import extract_substring, iter_field_texts
from trailhound.extraction.induction.element_paths import (
    ElementPath,
    build_full_path,
    build_steps,
    build_text_predicate,
    find_enclosing_block,
    find_stable_traits,
    generalize_path,
    get_element_chain,
    get_traits,
    to_xpath,
)
from trailhound.extraction.induction.field_rules import NoRuleError, ScopedExample, learn_field_rule
from trailhound.extraction.induction.templates import (
    build_field_selectors,
    compute_min_fields,
    find_identifying_field,
    find_subject_fields,
    get_example_fields,
)
from trailhound.extraction.induction.value_locator import LocatedExample
from trailhound.extraction.query import CompiledSelector, get_owner_element
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import MAX_SELECTOR_LENGTH, FieldSelector, Template
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import HEADING_TAGS, Element, get_element_text

_MAX_SIBLING_CONDITIONS = 2
_MAX_SIBLINGS_TRIED = 6
_MAX_HEADING_LENGTH = 60


class DetailCandidate(NamedTuple):
    """A template with one record per page that explains the examples."""

    template: Template
    repeated_fields: set[str]
    """The fields whose values are one of several similar ones on the example pages."""


def learn_detail_template(objective: Objective, examples: Sequence[LocatedExample]) -> DetailCandidate:
    """Return a template that reads each example as the only record of its page, or raise NoRuleError."""
    scoped_examples = [ScopedExample(example, example.page.tree) for example in examples]
    learned_rules = {
        name: learn_field_rule(objective, name, scoped_examples, peers=())
        for name in get_example_fields(objective, examples)
    }
    # The field that the fewest pages lack is the page's subject, or else the one with the most robust rule.
    subject_fields = find_subject_fields(objective, examples)
    ranked_names = sorted(
        learned_rules, key=lambda name: (name not in subject_fields, learned_rules[name].cost)
    )
    identifying = find_identifying_field(objective, examples, ranked_names)
    pages = [example.page for example in examples]
    conditions = []
    for name in identifying:
        anchors = [
            find_enclosing_block(_find_value_element(learned_rules[name].rule, page)) for page in pages
        ]
        conditions.append(_build_anchor_condition(name, anchors, pages))
        has_distinctive_field = any(
            learned.is_named or learned.rule.after or learned.rule.like
            for other_name, learned in learned_rules.items()
            if other_name != name
        )
        if not has_distinctive_field:
            conditions += islice(_iter_sibling_conditions(anchors, pages), _MAX_SIBLING_CONDITIONS)
    template = Template(
        when=[condition for condition in conditions if len(condition) <= MAX_SELECTOR_LENGTH],
        fields=build_field_selectors(learned_rules, required=identifying, identifying=identifying),
        min_fields=compute_min_fields(examples, learned_rules),
    )
    return DetailCandidate(template, {name for name, learned in learned_rules.items() if learned.is_repeated})


def _find_value_element(rule: FieldSelector, page: Page) -> Element:
    """Return the element of the first match from which `rule` reads a value."""
    sources = iter_field_texts(CompiledSelector(rule.select), rule, page.tree, page)
    element = get_owner_element(
        next(source.match for source in sources if extract_substring(source.text, rule))
    )
    assert element is not None
    return element


def _build_shared_path(elements: list[Element], pages: list[Page]) -> ElementPath:
    """Return the path from the root to `elements[0]`, using only traits that all `elements` share."""
    stable_traits = find_stable_traits(pages, ([element] for element in elements))
    return build_full_path(get_element_chain(pages[0].tree, elements[0]), stable_traits)


def _build_anchor_condition(field_name: str, anchors: list[Element], pages: list[Page]) -> str:
    """Return a condition that a page has an element at the path of `anchors`.

    `anchors` has the block around the identifying value of each page. If the path matches once on every
    example page, the condition requires exactly one match.
    """
    path = _build_shared_path(anchors, pages)
    trait_count = sum(1 for element in get_element_chain(pages[0].tree, anchors[0]) if get_traits(element))
    shared_trait_count = sum(1 for step in path if step.attribute)
    if len(pages) == 1 or 2 * shared_trait_count >= trait_count - 1:
        for xpath in (f"/*{to_xpath(path)}", f"/*{to_xpath(generalize_path(path))}"):
            counts = {len(CompiledSelector(xpath).find_matches(page.tree)) for page in pages}
            if 0 not in counts:
                return f"count({xpath}) = 1" if counts == {1} else xpath
    # The pages share so little markup that a condition which matches them all would match any page.
    raise NoRuleError(field_name)


def _iter_sibling_conditions(anchors: list[Element], pages: list[Page]) -> Iterator[str]:
    """Yield conditions for siblings of `anchors` that exist on every page, those with a predicate first."""
    if anchors[0].getparent() is None:
        return
    parents = [parent for anchor in anchors if (parent := anchor.getparent()) is not None]
    parent_xpath = f"/*{to_xpath(generalize_path(_build_shared_path(parents, pages)))}"
    conditions = []
    for sibling in islice(anchors[0].itersiblings("*"), _MAX_SIBLINGS_TRIED):
        if (
            len(pages) > 1
            and sibling.tag in HEADING_TAGS
            and len(get_element_text(sibling)) <= _MAX_HEADING_LENGTH
        ):
            conditions.append(f"{parent_xpath}/{sibling.tag}[{build_text_predicate(sibling)}]")
        conditions.append(f"{parent_xpath}/{build_steps(sibling, set(get_traits(sibling)))[0].xpath}")
    for condition in sorted(dict.fromkeys(conditions), key=lambda condition: not condition.endswith("]")):
        if all(CompiledSelector(condition).find_matches(page.tree) for page in pages):
            yield condition
