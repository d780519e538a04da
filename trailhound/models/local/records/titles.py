"""Finds the text that names each item of a list."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from trailhound.extraction.detection import price_words, typed_values
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.groups import Item
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.replay.fingerprints import mask_numbers
from trailhound.models.local.records.field_scores import score_label, select_samples
from trailhound.models.local.records.record_query import RecordQuery
from trailhound.web.html.visible_text import HEADING_TAGS, make_word_set

type Slot = dict[int, ValueCandidate]
"""The corresponding candidates of a list's items, by the index of the item."""

_MAX_TITLE_LENGTH = 220
_MAX_CHECKED_TITLES = 12
_MAX_COMPARED_SLOTS = 5
_TITLE_TAGS = frozenset((*HEADING_TAGS, "a", "dt", "th"))
_TITLE_WORDS = make_word_set("title name heading headline")
_OTHER_WORDS = make_word_set(
    "badge ribbon tag tags btn button cta rating reviews review description desc excerpt summary subtitle"
    " meta"
    " date brand vendor category swatch color popular author features"
)


class TitleChoice(NamedTuple):
    """The titles of a list's items."""

    titles: Slot
    score: float
    value_types: dict[str, float]
    """The probability of each type of VALUE_EXAMPLES."""


def collect_slots(candidates_by_item: Sequence[Sequence[ValueCandidate]]) -> list[Slot]:
    """Return the distinct slots of the items."""
    slots: dict[str, Slot] = defaultdict(dict)
    for index, candidates in enumerate(candidates_by_item):
        for candidate in candidates:
            for key in candidate.slots:
                slots[key][index] = candidate
    return list({tuple(slot.values()): slot for slot in slots.values()}.values())


def choose_titles(
    query: RecordQuery,
    facts: PageFacts,
    items: Sequence[Item],
    candidates_by_item: list[list[ValueCandidate]],
) -> TitleChoice | None:
    """Return the slot that names the items, completed for the items that are built differently."""
    scores: dict[ValueCandidate, float] = {}
    for item, candidates in zip(items, candidates_by_item, strict=True):
        alt_texts = {image.get("alt", "").strip() for node in item for image in node.element.iter("img")}
        usable = [candidate for candidate in candidates if _can_be_title(query, facts, candidate)]
        if len(query.fields) > 1 and len(item) == 1 and len(candidates) > 2 and candidates[0].line_count == 1:
            usable = [each for each in usable if each is not candidates[0]]  # One line has all the fields.
        for candidate in usable:
            scores[candidate] = _score_markup(candidate, alt_texts, is_first=candidate.start <= usable[0].end)
    slots = collect_slots(
        [[each for each in candidates if each in scores] for candidates in candidates_by_item]
    )
    ranked = sorted(
        ((_score_slot(slot, scores, len(items)), slot) for slot in slots), key=lambda pair: -pair[0]
    )
    labelled = [
        (score, slot) for score, slot in ranked[_MAX_COMPARED_SLOTS:] if next(iter(slot.values())).label
    ]
    choices = [
        _add_meaning(query, slot, score, len(items))
        for score, slot in ranked[:_MAX_COMPARED_SLOTS] + labelled[:_MAX_COMPARED_SLOTS]
    ]
    if not choices:
        return None
    best = max(choices, key=lambda choice: choice.score)
    model = next(iter(best.titles.values()))
    titles = dict(best.titles)
    for index, candidates in enumerate(candidates_by_item):
        similar = [each for each in candidates if each in scores and _is_similar(each, model)]
        if index not in titles and similar:
            titles[index] = max(similar, key=scores.__getitem__)
    if len(titles) <= _MAX_CHECKED_TITLES:
        titles = {
            index: _skip_badge(query, title, [each for each in candidates_by_item[index] if each in scores])
            for index, title in titles.items()
        }
    return best._replace(
        titles={index: _strip_badge(titles[index], candidates_by_item[index]) for index in sorted(titles)}
    )


def _is_similar(candidate: ValueCandidate, model: ValueCandidate) -> bool:
    if not model.tags.isdisjoint(HEADING_TAGS):
        return not candidate.tags.isdisjoint(HEADING_TAGS)
    return bool(candidate.words & model.words & _TITLE_WORDS)


def _skip_badge(
    query: RecordQuery, title: ValueCandidate, candidates: list[ValueCandidate]
) -> ValueCandidate:
    """Return the next text of the same element type if `title` is a badge that has taken its position."""
    following = next(
        (each for each in candidates if each.path == title.path and each.start > title.start), None
    )
    if following is None:
        return title
    first, second = (query.space.classify_values([each.text])["action"] for each in (title, following))
    return following if first > 0.5 > second else title


def _strip_badge(title: ValueCandidate, candidates: list[ValueCandidate]) -> ValueCandidate:
    """Return the own text of `title` if the rest of it is a badge or a subtitle."""
    children = title.node.children
    own_parts = [each for each in candidates if each.node is title.node and each.path.endswith(("#0", "#1"))]
    if title.is_part or len(children) != 1 or len(own_parts) != 1:
        return title
    child = children[0]
    is_styled = child.tag == "span" and re.search(r"rounded|text-(?:xs|sm)", child.element.get("class", ""))
    is_badge = (
        child.tag == "small"
        or is_styled
        or not child.words.isdisjoint(_OTHER_WORDS - {"brand", "color"} | {"label", "sr", "pill"})
    )
    return own_parts[0] if is_badge else title


def _can_be_title(query: RecordQuery, facts: PageFacts, candidate: ValueCandidate) -> bool:
    text = candidate.text
    if len(text) > _MAX_TITLE_LENGTH or candidate.line_count > 2 or not any(map(str.isalpha, text)):
        return False
    amounts = [
        each for each in facts.amount_index.get_amounts(candidate.start, candidate.end) if not each.is_word
    ]
    if amounts and (
        len(text) < 25 + len(amounts[0].text) or (query.price_field and amounts[-1].end >= candidate.end - 3)
    ):
        return False
    if text.startswith("/") or (len(text) < 25 and price_words.PERIOD.fullmatch(text) and " " in text):
        return False
    return len(text) > 30 or len(typed_values.find_date(text)) < 0.6 * len(text)


def _score_markup(candidate: ValueCandidate, alt_texts: set[str], *, is_first: bool) -> float:
    ancestors = [node for node, _ in zip(candidate.node.iter_ancestors(), range(4), strict=False)]
    is_heading = not candidate.tags.isdisjoint((*HEADING_TAGS, "dt"))
    is_in_heading = any(node.tag in HEADING_TAGS for node in ancestors)
    weighted_features = (
        (is_heading, 1.3),
        (is_in_heading and not is_heading, 0.9),
        (not candidate.words.isdisjoint(_TITLE_WORDS), 1.0),
        (not candidate.words.isdisjoint(_OTHER_WORDS) and candidate.words.isdisjoint(_TITLE_WORDS), -0.7),
        (any(node.tag == "a" for node in ancestors), 0.5),
        (not candidate.tags.isdisjoint(("strong", "b", "th")), 0.3),
        (candidate.text in alt_texts, 0.7),
        (is_first, 0.6),
        ("button" in candidate.tags, -1),
        (candidate.is_part, -0.4),
        (candidate.line_count > 1, -1.2),
        (len(candidate.node.children) > 1 and not candidate.is_part, -0.3),
        (candidate.node.is_hidden, -0.3),
        (not candidate.is_part and len(candidate.node.element.findall(".//a")) > 1, -0.9),
        (2 * sum(map(str.isalpha, candidate.text)) < len(candidate.text) and not is_heading, -1.2),
        (len(candidate.text) > 50 and candidate.text.endswith(".") and not is_heading, -0.7),
    )
    return 1 + sum(weight for is_present, weight in weighted_features if is_present)


def _score_slot(slot: Slot, scores: dict[ValueCandidate, float], item_count: int) -> float:
    distinct_share = len({candidate.text for candidate in slot.values()}) / len(slot)
    if not any(each.tags & _TITLE_TAGS or each.words & _TITLE_WORDS for each in slot.values()):
        # Texts that differ only in their numbers are counts or sizes.
        distinct_share = (
            distinct_share + len({mask_numbers(each.text) for each in slot.values()}) / len(slot)
        ) / 2
    # A page may repeat its list, once for each billing interval or screen size.
    uniqueness = min(1, 0.35 + distinct_share) - (
        0.6 if len(slot) > 1 and distinct_share * len(slot) <= 1 else 0
    )
    mean_score = fmean(scores[candidate] for candidate in slot.values())
    return (mean_score * uniqueness + 0.5 * distinct_share) * len(slot) / item_count


def _add_meaning(query: RecordQuery, slot: Slot, score: float, item_count: int) -> TitleChoice:
    samples = select_samples(list(slot.values()))
    value_types = query.space.classify_values([sample.text for sample in samples])
    meaning = 2.2 * value_types.get(query.record_type, 0) - 1.5 * value_types["action"] - value_types["prose"]
    if query.title_field:
        meaning += score_label(query.space, query.title_field, samples[0].label)
    return TitleChoice(slot, score + meaning * len(slot) / item_count, value_types)
