"""Resolves the words of a `done_when` sentence to an objective's fields and to its kind of record."""

import re
from typing import NamedTuple

from trailhound.spec import Objective

type Words = tuple[str, ...]

_GENERIC_NOUNS = frozenset(["record", "item", "entry", "row", "result"])
_DETERMINERS = frozenset(["the", "a", "an", "its", "their", "his", "her", "all", "every", "each", "any"])
_PRICE_WORDS = frozenset(["price", "cost", "fee", "salary", "rent", "fare"])
_NAME_WORDS = frozenset(["name", "title"])
_OPTIONAL_NAME_WORDS = frozenset(["monthly", "per", "month", "current", "usd", "eur", "gbp", "full"])
"""Words of a field's name that a sentence may omit, unlike `old` in `old_price`."""
_SYNONYMS: dict[Words, Words] = {
    ("email", "address"): ("email",),
    ("e", "mail"): ("email",),
    ("e", "mail", "address"): ("email",),
    ("phone", "number"): ("phone",),
    ("telephone", "number"): ("phone",),
    ("telephone",): ("phone",),
}
_NEGATIONS = frozenset(["not", "no", "never", "without", "except", "excluding", "rather", "instead"])
_ATTRIBUTE_NOUNS = frozenset(["pricing", "detail", "information", "list", "data", *_PRICE_WORDS])
_GOAL_PREPOSITION = re.compile(r"\b(?:of|for|in|on|at|from|with|by|that|which|who|and their|and its)\b")


class FieldInfo(NamedTuple):
    """A field, with the words of its name and its description."""

    name: str
    description: str
    name_words: Words
    description_words: Words

    @property
    def is_price(self) -> bool:
        """Whether the field is an amount of money. `price_note` and `fee_type` are not."""
        words = [word for word in self.name_words if word not in _OPTIONAL_NAME_WORDS]
        head_words = words[-1:] if words and words[-1] != "amount" else self.description_words
        return bool(_PRICE_WORDS.intersection(head_words))


class ObjectiveVocabulary:
    """The words that an objective defines. Each lookup returns None unless it has exactly one answer."""

    def __init__(self, objective: Objective) -> None:
        self._fields = [_describe_field(objective, name) for name in objective.field_names]
        self._record_nouns = {*_GENERIC_NOUNS, *self._find_goal_nouns(objective.goal)}
        for title in (objective.name, (objective.record_schema or {}).get("title", "")):
            if "and" not in (words := split_words(title)):
                self._record_nouns.update(words[-1:])

    def find_field(self, phrase: str) -> FieldInfo | None:
        """Return the field that `phrase` names: by its name, its description, or its name with qualifiers."""
        words = split_words(phrase)
        for matches in (
            [field for field in self._fields if words == field.name_words],
            [field for field in self._fields if _is_described_by(field, words)],
        ):
            if matches:
                return _get_only_field(matches)
        return None

    def find_price_field(self) -> FieldInfo | None:
        """Return the field to which `costs` refers."""
        return self.find_field("price") or self.find_field("cost")

    def is_record_noun(self, noun: str) -> bool:
        """Return whether every record of the objective is a `noun`."""
        return len(words := split_words(noun)) == 1 and words[0] in self._record_nouns

    def find_noun_field(self, noun: str) -> FieldInfo | None:
        """Return the field that names a `noun`: `plan`, `plan_name` or one described as `plan name`."""
        words = split_words(noun)
        phrases = [{*words, name_word} for name_word in _NAME_WORDS]
        return _get_only_field(
            [field for field in self._fields if field.name_words == words]
            or [field for field in self._fields if set(field.name_words) in phrases]
            or [field for field in self._fields if set(field.description_words) - {"of"} in phrases]
        )

    def find_name_field(self) -> FieldInfo | None:
        """Return the field that names the record itself."""
        plain_names = [(word,) for word in _NAME_WORDS]
        noun_fields = filter(None, map(self.find_noun_field, self._record_nouns))
        return _get_only_field(
            [field for field in self._fields if field.name_words == ("name",)]
            or [field for field in self._fields if field.name_words in plain_names]
            or [field for field in self._fields if field.description_words in plain_names]
            or list(set(noun_fields))
        )

    def _find_goal_nouns(self, goal: str) -> Words:
        """Return the noun for what `goal` lists, or nothing if it lists several kinds of thing."""
        field_names = {field.name_words[-1] for field in self._fields if field.name_words}
        for phrase in _GOAL_PREPOSITION.split(goal.lower()):
            words = split_words(phrase)
            if "," in phrase or {"and", "or"}.intersection(words):
                heads = {split_words(part)[-1:] for part in re.split(r",|\band\b|\bor\b", phrase)}
                words = tuple(head[0] for head in heads if head and head[0] not in _ATTRIBUTE_NOUNS)
                if len(words) > 1:
                    return ()
            if words and words[-1] in field_names and words[-1] not in _ATTRIBUTE_NOUNS:
                return ()
            while words and words[-1] in _ATTRIBUTE_NOUNS:
                words = words[:-1]
            if words and words[-1] not in ("find", "list", "get", "collect", "extract"):
                return words[-1:]
        return ()


def split_words(text: str) -> Words:
    """Return the words of a phrase or an identifier in lower case and the singular, without determiners."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|['’]s\b", " ", text).lower()
    words = tuple(_make_singular(word) for word in re.findall(r"[^\W_]+", spaced) if word not in _DETERMINERS)
    return _SYNONYMS.get(words, words)


def _make_singular(word: str) -> str:
    if word == "people":
        return "person"
    return re.sub(r"(?<=ss)es$|(?<=\w\w[^su])s$", "", re.sub(r"(?<=\w\w)ies$", "y", word))


def _describe_field(objective: Objective, name: str) -> FieldInfo:
    schema = (objective.record_schema or {}).get("properties", {}).get(name)
    description = (objective.fields or {}).get(name, "")
    if isinstance(schema, dict):
        description = schema.get("description", "")
    return FieldInfo(name, description, split_words(name), split_words(description))


def _is_described_by(field: FieldInfo, words: Words) -> bool:
    """Return whether `words` are the field's description, or its name with words from its description."""
    if not words or words == field.description_words:
        return bool(words)
    required_words = set(field.name_words) - _OPTIONAL_NAME_WORDS or set(field.name_words)
    is_negated = _NEGATIONS.intersection(field.description_words)
    known_words = {*field.name_words, *(() if is_negated else field.description_words)}
    return required_words <= set(words) <= known_words and words[-1] in field.name_words


def _get_only_field(fields: list[FieldInfo]) -> FieldInfo | None:
    return fields[0] if len(fields) == 1 else None
