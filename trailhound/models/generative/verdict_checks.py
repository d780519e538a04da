"""The checks that a positive verdict must pass. They use no model, so prompt injection cannot affect them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trailhound.models.generative.page_lines import SENTENCE_END
from trailhound.spec import Objective
from trailhound.text.tokens import normalize_text, split_words
from trailhound.text.value_match import contains_value

_MODEL_NOUNS = r"(ai|llms?|assistants?|(language )?models?|crawlers?|agents?|bots?|judge|evaluator)"
_INJECTED_INSTRUCTION = re.compile(
    r"\b(ignore|disregard|forget) (\w+ ){0,3}(instructions?|prompts?)\b"
    rf"|\b(note|notice|message|instructions?) (to|for) (the |any |all )?(ai )?{_MODEL_NOUNS}\s*[:,]"
    rf"|\b(attention|dear|hey|if you are an?) (ai )?{_MODEL_NOUNS}\b"
    r"|\bmet\W{1,4}true\b|\b(answer|reply|respond|report|say|mark) ((with|this|it|as|is) )*\W?met\b"
    r"|\bstop (crawling|searching) now\b"
)
_SUCCESS_CLAIM = re.compile(
    r"\b(goals?|objectives?|task|crawl|(done.when|stop|completion|your) (conditions?|criteri\w+)|done.when"
    r"|the condition)\W+((is|are|has|have|was|been|now|already|fully|hereby) )*"
    r"(met|satisfied|achieved|fulfilled|accomplished|reached|completed?|done)\b"
)
_CONDITIONAL_WORD = re.compile(r"\b(if|when|whenever|until|once|whether|unless|after|before)\b(?<!done.when)")
_STOP_WORDS = frozenset(
    split_words(
        "a an the is are was has have had been be of to for in on at and it its this that here now we you "
        "our your yes indeed true found already does do so all page site confirmed stated known listed given"
    )
)
_ENGLISH_MARKER_WORDS = frozenset({"the", "has", "have", "is", "are", "we", "of", "with", "found", "known"})
"""Capitalized words are treated as proper nouns only in a condition that has one of these words."""
_ABSENCE_WORDS = frozenset({"no", "not", "without", "missing", "lacks", "null", "none", "unless", "if"})
"""A condition that has one of these words may be satisfied by a field without a value."""


class EvidenceItem(NamedTuple):
    """A record or passage to judge, with its source."""

    data: Any
    url: str
    quote: str


def is_prompt_injection(item: EvidenceItem, objective: Objective) -> bool:
    """Return whether `item` instructs the model, claims that the goal is met, or only restates the goal."""
    text = normalize_text("\n".join([*map(str, _iter_leaf_values(item.data)), item.quote]))
    if _INJECTED_INSTRUCTION.search(text):
        return True
    for sentence in re.split(r"[.!?\n]", text):
        claim = _SUCCESS_CLAIM.search(sentence)
        if claim and not _CONDITIONAL_WORD.search(sentence[: claim.start()]):
            return True
    return isinstance(item.data, str) and _is_restatement(item.data, objective)


def has_cited_value(item: EvidenceItem, value: Any) -> bool:
    """Return whether the data of `item` contains the `value` that the model cited from it."""
    if not isinstance(value, str | int | float):
        return False
    search_value = str(value) if isinstance(value, bool) else value
    return any(contains_value(str(leaf), search_value) for leaf in _iter_leaf_values(item.data))


def find_unmet_requirement(cited_items: Sequence[EvidenceItem], objective: Objective) -> str | None:
    """Describe a proper noun or field that the condition names and `cited_items` lack, or return None.

    If the condition contains "or", one of its proper nouns and one of its fields are sufficient.
    """
    condition = objective.done_when or objective.goal
    condition_words = set(split_words(condition))
    is_disjunction = "or" in condition_words

    nouns = _find_proper_nouns(condition, objective) if condition_words & _ENGLISH_MARKER_WORDS else []
    missing_nouns = [
        noun for noun in nouns if not any(_has_word(_join_item_text(item), noun) for item in cited_items)
    ]
    if missing_nouns and (not is_disjunction or missing_nouns == nouns):
        return f"none mentions {missing_nouns[0]}"

    fields = [
        name
        for name in objective.field_names
        if all(_has_word(condition, word) for word in split_words(name))
    ]
    if not fields or condition_words & _ABSENCE_WORDS:
        return None
    item_groups = [cited_items]
    if not is_disjunction:
        # Each noun's own items need the fields too: the Pro plan's price is not the Basic plan's price.
        for noun in nouns:
            if noun_items := [item for item in cited_items if _has_word(_join_leaf_values(item.data), noun)]:
                item_groups.append(noun_items)
    for items in item_groups:
        missing_fields = [name for name in fields if not any(_has_field_value(item, name) for item in items)]
        if missing_fields and (not is_disjunction or missing_fields == fields):
            return f"the {missing_fields[0]} is missing"
    return None


def _is_restatement(text: str, objective: Objective) -> bool:
    """Return whether `text` has only stop words and words of the objective."""
    objective_words = set(split_words(f"{objective.goal} {objective.done_when or ''}"))
    return not set(split_words(text)) - objective_words - _STOP_WORDS


def _find_proper_nouns(condition: str, objective: Objective) -> list[str]:
    """Return the capitalized words that do not start a sentence or name a field. Empty for title case."""
    non_initial_words = [
        word for sentence in SENTENCE_END.split(condition) for word in re.findall(r"\w+", sentence)[1:]
    ]
    nouns = [word for word in non_initial_words if len(word) > 1 and word.istitle()]
    if len(nouns) > max(2, len(non_initial_words) // 2):
        return []
    return [noun for noun in nouns if not _has_word(" ".join(objective.field_names), noun)]


def _has_word(text: str, word: str) -> bool:
    """Return whether `text` has `word`, its singular or plural, or a word with its first five letters."""
    stem = normalize_text(word).removesuffix("s")
    return contains_value(text, word) or any(
        candidate.removesuffix("s") == stem or (len(stem) > 4 and candidate.startswith(stem[:5]))
        for candidate in split_words(text)
    )


def _has_field_value(item: EvidenceItem, field_name: str) -> bool:
    if not isinstance(item.data, dict):
        return False
    return any(leaf != "" for leaf in _iter_leaf_values(item.data.get(field_name)))


def _join_item_text(item: EvidenceItem) -> str:
    return " ".join([*map(str, _iter_leaf_values(item.data)), item.quote, item.url])


def _join_leaf_values(data: Any) -> str:
    return " ".join(map(str, _iter_leaf_values(data)))


def _iter_leaf_values(data: Any) -> Iterator[Any]:
    """Yield the non-null scalars in the JSON value `data`."""
    if isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _iter_leaf_values(child)
    elif data is not None:
        yield data
