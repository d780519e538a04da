"""Learns one field's rule: the lowest-cost candidate that reproduces every example."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trailhound.extraction.current_price import is_amount_text, select_sale_amount
from trailhound.extraction.extractor import has_currency_sign, is_like_sample
from trailhound.extraction.field_reader import (
    FieldReader,
    FieldText,
    convert_field_value,
    extract_substring,
    iter_field_texts,
)
from trailhound.extraction.field_types import FieldType, get_schema_field_type, is_free_price
from trailhound.extraction.induction.element_paths import (
    find_enclosing_block,
    find_stable_traits,
    get_children,
    get_element_chain,
    is_ancestor_or_self,
    to_xpath_literal,
)
from trailhound.extraction.induction.position_checks import build_position_tests, build_single_line_tests
from trailhound.extraction.induction.selector_candidates import (
    PositionalStep,
    SelectorCandidate,
    get_record_siblings,
    iter_candidates,
)
from trailhound.extraction.induction.substring_rules import (
    SubstringRule,
    find_shared_texts,
    iter_substring_rules,
)
from trailhound.extraction.induction.value_locator import (
    LocatedExample,
    ValueMatch,
    get_distinct_pages,
    is_same_value,
)
from trailhound.extraction.price_text import is_struck_through
from trailhound.extraction.query import CompiledSelector, cpu_deadline, get_own_text
from trailhound.extraction.table_cells import is_in_same_column
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import MAX_SELECTOR_LENGTH, FieldSelector
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import BLOCK_TAGS, Element, get_element_text

_TIED_LABEL_COST = 5
_SECTION_TAGS = ("h1", "h2", "h3", "header", "footer", "nav", "main")
_MAX_CANDIDATE_EXAMPLES = 2
_MAX_MATCHES_PER_EXAMPLE = 16
_MAX_UNION_EXAMPLES = 4
_ITEM_SEPARATORS = (" | ", " · ", " • ")
_MAX_LABEL_WORDS = 6
_MAX_LIKE_SAMPLE_LENGTH = 100
_UNAMBIGUOUS_DECIMAL_MARK = re.compile(r"\d([.,])\d{1,2}(?!\d|[.,]\d)")


class ScopedExample(NamedTuple):
    """An example, and the element that contains its record."""

    example: LocatedExample
    scope: Element


class PeerRecord(NamedTuple):
    """The scope of another record on an example page, whose values are not known."""

    page: Page
    scope: Element


class LearnedRule(NamedTuple):
    """A field's rule, with the properties of the `SelectorCandidate` that it was built from."""

    rule: FieldSelector
    cost: float
    is_named: bool
    is_in_record: bool
    xpath: str
    relaxed_shape: str | None = None
    """The `shape` for an identifying field. If that is on the first line, missing lines cannot shift it."""
    is_repeated: bool = False
    """Whether the value is one of several similar ones, and only its position distinguishes it."""


class NoRuleError(Exception):
    """No rule for the field `field_name` reproduces all examples."""

    def __init__(self, field_name: str) -> None:
        self.field_name = field_name


def learn_field_rule(
    objective: Objective,
    name: str,
    examples: Sequence[ScopedExample],
    peers: Sequence[PeerRecord],
    *,
    is_column: bool = False,
) -> LearnedRule:
    """Return the lowest-cost rule for field `name` that reproduces `examples`, or raise NoRuleError.

    A rule costs more if it reads `peers` inconsistently. `is_column` means that each scope is the first
    cell of a table column that holds the record.
    """
    search = _RuleSearch(objective, name, examples, peers, is_column=is_column)
    best = search.find_best_rule()
    if best is None and all(scope.getparent() is None for _, scope in examples):
        best = _learn_union_rule(objective, name, examples, search)
    if best is None:
        raise NoRuleError(name)
    if best.is_named:
        return best
    return best._replace(rule=best.rule.model_copy(update={"like": search.find_like_sample(best.rule)}))


def _learn_union_rule(
    objective: Objective, name: str, examples: Sequence[ScopedExample], search: _RuleSearch
) -> LearnedRule | None:
    """Return a rule that has one selector for each way in which the examples mark up the field, or None.

    Each selector must name its value by a label or an attribute, and match nothing else.
    """
    rules = [
        _RuleSearch(objective, name, [scoped], peers=()).find_best_rule()
        for scoped in examples[:_MAX_UNION_EXAMPLES]
        if name in scoped.example.matches
    ]
    named_rules = [learned for learned in rules if learned and learned.is_named and not learned.is_repeated]
    xpath = " | ".join(dict.fromkeys(learned.xpath for learned in named_rules))
    if len(named_rules) < 2 or len(xpath) > MAX_SELECTOR_LENGTH:
        return None
    for learned in named_rules:
        rule = learned.rule.model_copy(update={"select": xpath, "unique": True})
        if search.is_valid_rule(rule):
            return learned._replace(rule=rule, xpath=f"({xpath})", cost=learned.cost + 3)
    return None


class _RuleSearch:
    """Generates and evaluates the candidate rules for one field, and caches what each selector reads."""

    def __init__(
        self,
        objective: Objective,
        name: str,
        examples: Sequence[ScopedExample],
        peers: Sequence[PeerRecord],
        *,
        is_column: bool = False,
    ) -> None:
        self._name = name
        self._examples = [scoped for scoped in examples if name in scoped.example.data]
        self._positive_examples = [scoped for scoped in self._examples if name in scoped.example.matches]
        """The examples in which the field has a value."""
        self._peers = peers
        self._is_column = is_column
        self._selector_cache: dict[str, CompiledSelector] = {}
        self._text_cache: dict[tuple[object, ...], list[FieldText]] = {}
        values = [example.data[name] for example, _ in self._positive_examples]
        schema = objective.record_schema
        self._has_schema = schema is not None
        self._field_type = (
            _infer_field_type(values) if schema is None else get_schema_field_type(schema, name)
        )
        self._shared_texts = find_shared_texts(values)
        priced_texts = [str(value) for value in values if not is_free_price(str(value))]
        self._is_amount = self._field_type.is_number or (
            bool(priced_texts)
            and all(has_currency_sign(text) or is_amount_text(text) for text in priced_texts)
        )
        self._skip_struck = self._is_amount and not any(
            all(
                is_struck_through(match.element)
                for match in example.matches[name]
                if _is_in_record(scope, match)
            )
            for example, scope in self._positive_examples
        )

    def find_best_rule(self) -> LearnedRule | None:
        """Return the lowest-cost rule that reproduces every example, with its guards, or None."""
        best: tuple[float, FieldSelector, SelectorCandidate, SubstringRule] | None = None
        for cost, candidate, substring_rule in sorted(self._iter_combinations(), key=lambda item: item[0]):
            if best and cost >= best[0]:
                break
            cpu_deadline.check()
            if (rule := self._build_rule(candidate, substring_rule)) is not None:
                cost += self._compute_penalty(rule, candidate.is_labelled)
                if not best or cost < best[0]:
                    best = cost, rule, candidate, substring_rule
        if best is None:
            return None
        cost, rule, candidate, substring_rule = best
        steps = () if substring_rule.has_label else candidate.positional_steps
        learned = LearnedRule(
            rule=rule,
            cost=cost,
            is_named=candidate.is_named or substring_rule.has_label,
            is_in_record=candidate.is_in_record,
            xpath=candidate.xpath,
            is_repeated=":nth-" in rule.select
            or any(step.position for step in steps)
            or (
                not self._field_type.is_array
                and any(len(set(values)) > 1 for values in self._read_examples(rule))
            ),
        )
        learned = self._add_position_guards(learned, steps)
        return learned._replace(rule=self._add_value_guards(learned.rule))

    def is_valid_rule(self, rule: FieldSelector) -> bool:
        """Return whether the extractor reproduces every example with `rule`, including its guards."""
        reader = FieldReader(rule, self._field_type)
        for example, scope in self._examples:
            try:
                raw_values = reader.apply_guards(reader.find_raw_values(scope, example.page), scope)
                value = reader.convert_values(raw_values, example.page)
            except ValueError:
                return False
            if not is_same_value(value, example.data[self._name], example.page):
                return False
        return True

    def _iter_combinations(self) -> Iterator[tuple[float, SelectorCandidate, SubstringRule]]:
        """Yield `(cost, selector candidate, substring rule)` for the ways to reach the examples' values."""
        located = [
            (example, scope, self._select_matches(example, scope))
            for example, scope in self._positive_examples
        ]
        stable_traits = find_stable_traits(
            get_distinct_pages(example for example, _ in self._positive_examples),
            [[scope, *(match.element for match in matches)] for _, scope, matches in located],
        )
        for example, scope, matches in located[:_MAX_CANDIDATE_EXAMPLES]:
            other_values = [
                str(value) for name, value in example.data.items() if name != self._name and value
            ]
            for match in matches:
                substring_rules = list(
                    iter_substring_rules(match, other_values, self._field_type.is_number, self._shared_texts)
                )
                if self._is_amount and match.extra_length and _is_price_box(match):
                    substring_rules.append((SubstringRule(selects_sale_price=True), 0.1))
                location_cost = _compute_location_cost(match, scope)
                for candidate in iter_candidates(scope, match.node, stable_traits, is_column=self._is_column):
                    if len(candidate.selector) <= MAX_SELECTOR_LENGTH:
                        # Another field's value, such as a plan's name, labels this value in one record only.
                        is_tied = any(
                            f"= {to_xpath_literal(text)}]" in candidate.xpath for text in other_values
                        )
                        candidate_cost = candidate.cost + (_TIED_LABEL_COST if is_tied else 0)
                        for substring_rule, cost in substring_rules:
                            yield location_cost + candidate_cost + cost, candidate, substring_rule

    def _build_rule(
        self, candidate: SelectorCandidate, substring_rule: SubstringRule
    ) -> FieldSelector | None:
        """Return the rule made of both arguments, or None unless it reproduces every example."""
        rule_type: Any = "array" if self._field_type.is_array else self._field_type.json_type
        rule = FieldSelector.model_construct(
            select=candidate.selector,
            type=None if self._has_schema or rule_type == "string" else rule_type,
            skip_struck=self._skip_struck,
            in_column=candidate.is_in_column,
            after=substring_rule.after,
            before=substring_rule.before,
            word=substring_rule.word,
            until=list(substring_rule.until) or None,
            contains=substring_rule.contains,
            line=substring_rule.line,
            price="current" if substring_rule.selects_sale_price else None,
        )
        for decimal in self._get_decimal_marks(rule):
            rule = rule.model_copy(update={"decimal": decimal})
            if all(self._is_reproduced(rule, example, scope) for example, scope in self._examples):
                return rule
        return None

    def _compute_penalty(self, rule: FieldSelector, is_labelled: bool) -> float:
        """Return the extra cost of `rule` for conflicting, missing, atypical or truncated values."""
        example_values = self._read_examples(rule)
        peer_values = [self._read_values(rule, *peer) for peer in self._peers]
        penalty = 0.0
        if not self._field_type.is_array:
            if any(len(set(values)) > 1 for values in example_values):
                penalty += 1.5
            if any(len(set(values)) > 1 for values in peer_values):
                penalty += 0.6
        if peer_values:
            missing_count = sum(1 for values in peer_values if not values)
            penalty += 3 * missing_count / len(peer_values)
            formats = {_classify_format(values[0]) for values in example_values}
            outlier_count = sum(
                1 for values in peer_values if values and _classify_format(values[0]) not in formats
            )
            penalty += (1 if is_labelled else 4) * outlier_count / len(peer_values)
            pairs = zip(peer_values, self._peers, strict=True)
            if any(_is_truncated(values[0], peer.scope) for values, peer in pairs if values):
                penalty += 4
        return penalty

    def _add_position_guards(self, learned: LearnedRule, steps: Sequence[PositionalStep]) -> LearnedRule:
        """Set `unique` and `shape`, so that the field is null where its value is ambiguous.

        Only guards that the examples pass are set.
        """
        if self._field_type.is_array:
            return learned
        example_scopes = [scope for _, scope in self._positive_examples]
        peer_scopes = [peer.scope for peer in self._peers]
        counts = {step: count for step in steps if (count := self._get_common_sibling_count(step))}
        # A single line gets `unique` instead of `shape`: a second line makes it ambiguous only if that has a
        # different value, and a struck price has none.
        shape_counts = {step: count for step, count in counts.items() if count > 1 or step.position}
        single_line_tests = [
            build_single_line_tests(step, example_scopes, peer_scopes)
            for step in counts
            if step not in shape_counts and not self._is_amount
        ]
        is_unique = (self._is_amount or shape_counts != counts) and all(
            len(set(values)) == 1 for values in self._read_examples(learned.rule)
        )
        step_tests = [
            build_position_tests(step, count, example_scopes, peer_scopes)
            for step, count in shape_counts.items()
        ]
        shape = _join_tests([*(tests.strict for tests in step_tests), *single_line_tests])
        return learned._replace(
            rule=learned.rule.model_copy(update={"unique": is_unique, "shape": shape}),
            relaxed_shape=_join_tests([tests.relaxed for tests in step_tests]),
        )

    def _add_value_guards(self, rule: FieldSelector) -> FieldSelector:
        """Set the options that keep a value in the examples' form, as far as the examples pass them."""
        if self._field_type.is_array:
            return rule
        sources = [
            next(
                source
                for source in self._read_texts(rule, example.page, scope)
                if extract_substring(source.text, rule)
            )
            for example, scope in self._positive_examples
        ]
        updates: list[dict[str, Any]] = []
        line_counts = {source.line_count for source in sources}
        if rule.line not in (None, "each", 0) and len(line_counts) == 1:
            updates.append({"line_count": line_counts.pop()})
        if self._is_amount:
            if any(is_amount_text(source.text) for source in sources) and not rule.price:
                updates += [{"price": "any"}, {"price": "current"}]
        elif all(_is_mostly_digits(source.text) for source in sources) and not rule.until:
            updates += [{"until": list(_ITEM_SEPARATORS)}] if not self._peers else []
        elif all(map(_starts_with_link, sources)):
            updates.append({"first_link": True})
        for update in updates:
            if self.is_valid_rule(guarded := rule.model_copy(update=update)):
                rule = guarded
        return rule

    def find_like_sample(self, rule: FieldSelector) -> str | None:
        """Return a `like` sample for `rule` if its values are numeric, such as prices or dates.

        A value that only its position identifies must then at least resemble the sample.
        """
        example_values = [values[0] for values in self._read_examples(rule)]
        peer_values = [value for peer in self._peers for value in self._read_values(rule, *peer)[:1]]
        sample = max(example_values, key=len)
        are_numeric = all(
            len(value)
            <= min(4 * sum(1 for character in value if character.isdigit()), _MAX_LIKE_SAMPLE_LENGTH)
            for value in example_values
        )
        is_typical = sum(1 for value in peer_values if is_like_sample(value, sample)) >= 0.8 * len(
            peer_values
        )
        return sample if are_numeric and is_typical and "://" not in sample else None

    def _select_matches(self, example: LocatedExample, scope: Element) -> list[ValueMatch]:
        """Return the matches to build candidates from: those inside the record, if there are any."""
        all_matches = example.matches[self._name]
        matches = [match for match in all_matches if _is_in_record(scope, match)] or all_matches
        # Headings come first, so that they are tried even if the page repeats the value many times.
        return sorted(matches, key=lambda match: not is_in_page_heading(match))[:_MAX_MATCHES_PER_EXAMPLE]

    def _get_decimal_marks(self, rule: FieldSelector) -> Sequence[str | None]:
        """Return the values to try for `rule.decimal`: only the examples' mark, if that is unambiguous."""
        if not self._field_type.is_number:
            return [None]
        texts = [values[0] for values in self._read_examples(rule) if values]
        return _UNAMBIGUOUS_DECIMAL_MARK.findall(" ".join(texts))[:1] or [None, ".", ","]

    def _get_common_sibling_count(self, step: PositionalStep) -> int:
        """Return the number of siblings at `step` if it is the same in all examples, or else 0.

        Examples with different counts show that the position is valid for any count.
        """
        selector = CompiledSelector(step.siblings_xpath)
        counts = {len(selector.find_matches(scope)) for _, scope in self._positive_examples}
        return counts.pop() if len(counts) == 1 else 0

    def _is_reproduced(self, rule: FieldSelector, example: LocatedExample, scope: Element) -> bool:
        texts = self._read_values(rule, example.page, scope)
        if not self._field_type.is_array:
            texts = texts[:1]
        try:
            value = convert_field_value(texts, rule, self._field_type, example.page)
        except ValueError:
            return False
        return is_same_value(value, example.data[self._name], example.page)

    def _read_examples(self, rule: FieldSelector) -> list[list[str]]:
        return [self._read_values(rule, example.page, scope) for example, scope in self._positive_examples]

    def _read_values(self, rule: FieldSelector, page: Page, scope: Element) -> list[str]:
        """Return every value that `rule` finds in `scope`, as written on the page."""
        texts = self._read_texts(rule, page, scope)
        return [value for source in texts if (value := extract_substring(source.text, rule))]

    def _read_texts(self, rule: FieldSelector, page: Page, scope: Element) -> list[FieldText]:
        cache_key = rule.select, rule.line, scope
        if cache_key not in self._text_cache:
            if rule.select not in self._selector_cache:
                self._selector_cache[rule.select] = CompiledSelector(rule.select)
            selector = self._selector_cache[rule.select]
            self._text_cache[cache_key] = list(iter_field_texts(selector, rule, scope, page))
        return self._text_cache[cache_key]


def _is_mostly_digits(text: str) -> bool:
    return 2 * sum(1 for character in text if character.isdigit()) > len(text)


def _starts_with_link(source: FieldText) -> bool:
    """Return whether the match of `source` is an element whose text begins with a link's text."""
    link = None if isinstance(source.match, str) else source.match.find(".//a")
    return link is not None and source.text.startswith(get_element_text(link) or "\n")


def is_in_page_heading(match: ValueMatch) -> bool:
    """Return whether `match` is in the text of a `title` or `h1` element."""
    return (
        not match.node.attribute
        and match.node.kind != "tail"
        and any(element.tag in ("title", "h1") for element in (match.element, *match.element.iterancestors()))
    )


def _is_in_record(scope: Element, match: ValueMatch) -> bool:
    roots = scope, *get_record_siblings(scope)
    return any(is_ancestor_or_self(root, match.element) for root in roots) or is_in_same_column(
        match.element, scope
    )


def _join_tests(groups: list[list[str]]) -> str | None:
    """Join all tests with `and`, or only the first of each group if that exceeds MAX_SELECTOR_LENGTH."""
    options = (" and ".join(test for group in groups for test in group[:limit]) for limit in (None, 1))
    return next((joined for joined in options if 0 < len(joined) <= MAX_SELECTOR_LENGTH), None)


def _is_price_box(match: ValueMatch) -> bool:
    """Return whether the labels in the element single out one amount, and it is no section of the page."""
    is_section = next(match.element.iterdescendants(*_SECTION_TAGS), None) is not None
    return not is_section and select_sale_amount(match.node.text) != match.node.text


def _compute_location_cost(match: ValueMatch, scope: Element) -> float:
    """Return a cost for the location of `match` on the page.

    An `h1` is cheaper, because a page has only one. Navigation, sidebars and footers cost more, because they
    describe other pages.
    """
    cost = 0.0
    # A block around the value's own element may contain more text on other pages.
    if match.node.kind == "text" and any(child.tag in BLOCK_TAGS for child in get_children(match.element)):
        cost += 0.6
    if _is_in_prose(match.element):
        cost += 2
    if not is_ancestor_or_self(scope, match.element):
        return cost
    tags = {element.tag for element in get_element_chain(scope, match.element)}
    if "h1" in tags and not match.node.attribute:
        return cost - 1.2
    if tags & {"nav", "aside", "footer"} and scope.getparent() is None:
        return cost + 1.5
    return cost


def _is_in_prose(element: Element) -> bool:
    """Return whether `element` is inline in a sentence, as opposed to next to a short label."""
    block = find_enclosing_block(element)
    return block is not element and len(get_own_text(block).split()) > _MAX_LABEL_WORDS


def _infer_field_type(values: list[Any]) -> FieldType:
    if any(isinstance(value, list) for value in values):
        return FieldType(is_array=True)
    if all(isinstance(value, bool) for value in values):
        return FieldType("boolean")
    are_numbers = all(isinstance(value, int | float) for value in values)
    return FieldType("number" if are_numbers else "string")


def _is_truncated(value: str, scope: Element) -> bool:
    """Return whether `value` ends in an ellipsis and an attribute in `scope` has the full text."""
    if not value.endswith(("...", "…")):
        return False
    return bool(scope.xpath(".//@*[starts-with(., $start)]", start=value.rstrip(".… ")))


def _classify_format(text: str) -> tuple[int, bool]:
    """Return `(number count, is mostly letters)`. All names are equal, but one price differs from two."""
    is_mostly_letters = len(list(filter(str.isalpha, text))) > len(text) / 2
    number_count = 0 if is_mostly_letters else len(re.findall(r"\d[\d.,]*(?: \d{3})?", text))
    return number_count, is_mostly_letters
