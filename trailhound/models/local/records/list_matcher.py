"""Chooses the lists of a page that an objective describes."""

import math
import re
from itertools import islice
from statistics import fmean, median

from trailhound.extraction.detection.groups import ItemGroup
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import Node
from trailhound.models.local.records.field_scores import (
    select_samples,
)
from trailhound.models.local.records.group_reader import GroupReader, ListMatch
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.values import FoundRecord

_COMPANY_SECTION = re.compile(r"(?:our )?(?:offices|locations|benefits|perks|values)", re.IGNORECASE)
_MAX_COMPARED_GROUPS = 12
_MIN_LIST_SCORE = 4.0
_MAX_SCORE_DIFFERENCE = 1.8
_MAX_LONE_HEADINGS = 40
_MAX_LONE_ITEM_LENGTH = 900
_MIN_LONE_PROBABILITY = 0.55
_MIN_LONE_PLAN_PROBABILITY = 0.4


def match_lists(query: RecordQuery, facts: PageFacts) -> list[FoundRecord]:
    """Return the records of the list that fits `query` best, and of the other lists of the same type."""
    ranked = sorted(
        ((_prescore_group(query, facts, group), group) for group in facts.groups), key=lambda pair: -pair[0]
    )
    groups = [group for score, group in ranked[:_MAX_COMPARED_GROUPS] if score > 0]
    matches = [match for group in groups if (match := GroupReader(query, facts, group).match_group())]
    matches = [match for match in matches if match.score >= _MIN_LIST_SCORE]
    if query.record_type == "plan":
        matches = [match for match in matches if not match.is_doubtful] or matches
    chosen: list[ListMatch] = []
    for match in sorted(matches, key=lambda match: -match.score):
        if not chosen or _continues_lists(query, match, chosen):
            chosen.append(match)
    if not chosen or query.record_type == "plan":
        chosen += _match_lone_items(query, facts, chosen)
    chosen.sort(key=lambda match: match.group.items[0][0].start)
    return [record for match in chosen for record in match.records]


def _match_lone_items(query: RecordQuery, facts: PageFacts, chosen: list[ListMatch]) -> list[ListMatch]:
    """Return the items that resemble no other: the only opening, or a plan that is built differently."""
    is_plan = query.record_type == "plan"
    if query.title_field is None or not (
        chosen if is_plan else query.record_type in ("job", "event", "product")
    ):
        return []
    matches: list[ListMatch] = []
    for heading in [each for each in facts.headings if each.tag != "h1" and not each.is_boilerplate][
        :_MAX_LONE_HEADINGS
    ]:
        text = facts.text_tree.get_text(heading.start, heading.end)
        if query.space.classify_values([text])[query.record_type] < (
            _MIN_LONE_PLAN_PROBABILITY if is_plan else _MIN_LONE_PROBABILITY
        ):
            continue
        if _is_in_company_section(facts, heading):
            continue
        for node in islice(heading.iter_ancestors(), 1, 4):
            if node.end - node.start > _MAX_LONE_ITEM_LENGTH or node.tag == "body":
                break
            match = GroupReader(query, facts, ItemGroup([(node,)])).match_group()
            if match and match.records[0].values[query.title_field.name].text == text:
                if not match.is_doubtful and _is_separate(query.title_field, match, [*chosen, *matches]):
                    matches.append(match)
                break
    return matches


def _is_in_company_section(facts: PageFacts, heading: Node) -> bool:
    """Return whether `heading` is in a section such as "Our offices" or "Benefits"."""
    outer_headings = [
        each for each in facts.headings if each.start < heading.start and each.tag < heading.tag
    ]
    return any(
        _COMPANY_SECTION.fullmatch(facts.text_tree.get_text(each.start, each.end))
        for each in outer_headings[-1:]
    )


def _continues_lists(query: RecordQuery, match: ListMatch, chosen: list[ListMatch]) -> bool:
    """Return whether `match` has more records of the type of the `chosen` lists, as featured posts are.

    A shop's second list is left out, because it usually has recommendations.
    """
    if query.title_field is None or query.record_type == "product" or match.type_probability < 0.6:
        return False
    is_comparable = match.score >= chosen[0].score - _MAX_SCORE_DIFFERENCE
    return is_comparable and _is_separate(query.title_field, match, chosen)


def _is_separate(title_field: FieldQuery, match: ListMatch, chosen: list[ListMatch]) -> bool:
    """Return whether `match` shares no title and no element with the `chosen` lists."""
    name = title_field.name
    nodes = {node for other in chosen for item in other.group.items for node in item}
    outer_nodes = {ancestor for node in nodes for ancestor in node.iter_ancestors()}
    titles = {record.values[name].text.casefold() for other in chosen for record in other.records}
    return all(record.values[name].text.casefold() not in titles for record in match.records) and not any(
        item[0] in outer_nodes or not nodes.isdisjoint(item[0].iter_ancestors()) for item in match.group.items
    )


def _prescore_group(query: RecordQuery, facts: PageFacts, group: ItemGroup) -> float:
    """Return a cheap estimate of the fit of `group`, or 0 if it cannot fit."""
    samples = select_samples(group.items)
    length = sum(item[-1].end - item[0].start for item in group.items)
    if all(item[0].is_boilerplate for item in samples) and 2 * length < len(facts.text_tree.text):
        return 0
    line_counts = [
        sum(1 for node in item for each in node.iter_descendants() if not each.children) for item in samples
    ]
    has_heading = fmean(
        any(each.tag in ("h2", "h3", "h4", "h5", "img") for node in item for each in node.element.iter())
        for item in samples
    )
    score = math.log2(min(len(group.items), 32)) + min(median(line_counts), 4) + 2 * has_heading
    if query.price_field and query.record_type in ("plan", "product"):
        amount_counts = [len(facts.get_amounts(item)) for item in group.items]
        priced_share = fmean(count > 0 for count in amount_counts)
        return score * priced_share / (1 + max(median(amount_counts) - 4, 0) / 8) if priced_share > 0.2 else 0
    return score
