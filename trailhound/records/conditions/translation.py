"""Translates an English `done_when` into a condition on one record, with a closed grammar.

Every word must be consumed by a rule of the grammar, or name a field or a value. So a sentence is translated
exactly or not at all.
"""

import re
from collections.abc import Iterator

from trailhound.records.conditions.clauses import (
    PERIOD_PATTERNS,
    Clause,
    ComparesTo,
    EqualsText,
    HasAmount,
    HasValue,
    RecordCondition,
    find_currencies,
    find_periods,
)
from trailhound.records.conditions.vocabulary import FieldInfo, ObjectiveVocabulary, split_words
from trailhound.spec import CrawlSpec, Objective
from trailhound.spec.crawl import LOCAL_MODEL
from trailhound.text.numbers import parse_number

type Clauses = list[Clause]

_MAX_WORDS = 30
_COMPARISONS_BY_PHRASE = {
    phrase: comparison
    for comparison, phrases in {
        "less than": "less than|lower than|fewer than|cheaper than|under|below|<",
        "at most": "at most|<=|≤",
        "exactly": "exactly|equal to|=",
        "at least": "at least|>=|≥",
        "more than": "more than|higher than|greater than|over|above|>",
    }.items()
    for phrase in phrases.split("|")
}
_COMPARISON = "|".join(sorted(_COMPARISONS_BY_PHRASE, key=len, reverse=True))
_PERIOD = "|".join(PERIOD_PATTERNS.values())
_BOUND = (
    rf"(?:(?P<comparison>{_COMPARISON}) ?)?(?P<before>[^\d\s.,+-]{{1,3}} ?)?(?P<number>\d(?:[\d.,]*\d)?)"
    rf"(?P<after> ?(?!or |an? |per )[^\d\s/]+)?(?: or (?P<direction>less|fewer|more))?"
    rf"(?:(?: an? | per | ?/ ?)(?P<period>{_PERIOD}))?"
)
_FOUND = r"(?:(?:is|was|has been) )?(?:found|known|listed|stated|given|collected|extracted)|exists"
_EXISTENCE_PREFIX = (
    r"(?:(?:we|i|you)(?:'ve)? (?:have found|have|found|find|know|get|got)|there is|found|find)"
)
_INDEFINITE = r"(?:an?|any|one|some|at least (?:one|1))"
_QUOTED = r"\"[^\"]+\"|“[^”]+”|(?<!\w)'[^']+'(?!\w)"
_NEGATION = re.compile(r"\b(?:no|not|none|never|nothing|neither|nor|without|except|unless|cannot)\b|n['’]t\b")
_QUANTIFIER = re.compile(
    r"\b(?:every\w*|all|each|both|only|several|many|few|half|enough|other|another|two|three|four|five|ten"
    r"|(?<!at )(?:most|least)|cheapest|lowest|highest|best|latest|newest|oldest|largest|biggest|smallest"
    r"|first|second|third|last|next|same)\b"
)
_ALTERNATIVE = re.compile(r"\b(?:or(?! (?:less|fewer|more)\b)|either|if|but)\b")
_LOWERCASE_NAMES = frozenset(
    ["basic", "starter", "lite", "standard", "plus", "pro", "premium", "business", "team", "enterprise"]
)
"""Words that are taken for a name without a capital letter. Any other may be an adjective."""
_NOT_A_NAME = rf"an?|the|one|its?|this|that|we|i|and|(?:any|some|no)(?:one|body|thing)?|{_PERIOD}"
"""Words that are no part of an unquoted name, even with the capital letter of a sentence's start."""


class UntranslatableError(ValueError):
    """`done_when` is not exactly a condition on one record. The message says why."""


def find_condition(spec: CrawlSpec, objective: Objective) -> RecordCondition | None:
    """Return the condition that stands for the `done_when` of `objective` under `local`, if there is one."""
    if spec.model != LOCAL_MODEL or objective.done_when is None:
        return None
    try:
        return translate_done_when(objective)
    except UntranslatableError:
        return None


def describe_done_when(spec: CrawlSpec) -> Iterator[str]:
    """Yield a line on each `done_when` that is translated into a condition."""
    for objective in spec.objectives:
        if condition := find_condition(spec, objective):
            subject, scope = _name_done_when(spec, objective), " of each site" if spec.per_site else ""
            yield f"{subject} will stop the search{scope} at a record where {condition}."


def find_done_when_warning(spec: CrawlSpec, objective: Objective) -> str:
    """Return why the `done_when` of `objective` will stop nothing, or "" if it is absent or has an effect."""
    if spec.model != LOCAL_MODEL or objective.done_when is None:
        return ""
    try:
        translate_done_when(objective)
    except UntranslatableError as error:
        return (
            f"{_name_done_when(spec, objective)} will stop nothing: {error}. "
            "Use a generative model to judge it, or another stop condition."
        )
    return ""


def list_done_when_warnings(spec: CrawlSpec) -> list[str]:
    return [warning for objective in spec.objectives if (warning := find_done_when_warning(spec, objective))]


def _name_done_when(spec: CrawlSpec, objective: Objective) -> str:
    return "done_when" if len(spec.objectives) == 1 else f"done_when of {objective.name}"


def translate_done_when(objective: Objective) -> RecordCondition:
    """Return the condition that `objective.done_when` states. Raise UntranslatableError if there is none."""
    if objective.is_text:
        raise UntranslatableError("the objective has no fields, and the local model cannot judge passages")
    sentence = " ".join((objective.done_when or "").split()).removesuffix(".")
    unquoted = re.sub(_QUOTED, "", sentence).lower()
    for pattern, problem in (
        (_NEGATION, "is a negation, which one record cannot prove"),
        (_QUANTIFIER, "concerns more than one record"),
        (_ALTERNATIVE, "states an alternative or an exception"),
    ):
        if match := pattern.search(unquoted):
            raise UntranslatableError(f"{match[0]!r} {problem}")
    parser = _SentenceParser(ObjectiveVocabulary(objective))
    if len(sentence.split()) > _MAX_WORDS or not (clauses := parser.parse_sentence(sentence)):
        raise UntranslatableError(
            f"{sentence[:200]!r} is not exactly a condition on one record's fields "
            f"({', '.join(objective.field_names)[:200]})"
        )
    return RecordCondition(tuple(dict.fromkeys(clauses)))


class _SentenceParser:
    """Each method returns the clauses that its whole text states, or None if any word is left over."""

    def __init__(self, vocabulary: ObjectiveVocabulary) -> None:
        self._vocabulary = vocabulary

    def parse_sentence(self, text: str) -> Clauses | None:
        text = re.sub(r"^(?:stop )?(?:when|once|until) ", "", text, flags=re.IGNORECASE)
        if match := _match(rf"{_EXISTENCE_PREFIX} (.+)", text):
            text = f"{match[1]} is found"
        for subject_text, predicate_text in _split_at_each(" ", text):
            subject = self._parse_subject(subject_text)
            if subject is not None and (predicates := self._parse_predicates(predicate_text)) is not None:
                return subject + predicates
            for owner, field in self._iter_attributes(subject_text):
                if clauses := self._parse_field_predicate(field, predicate_text):
                    return owner + clauses
        return None

    def _parse_subject(self, text: str) -> Clauses | None:
        """Parse a noun phrase for a record, with an optional `with …`, `that …` or `whose …`."""
        if (clauses := self._parse_noun_phrase(text)) is not None:
            return clauses
        for noun_phrase, modifier in _split_at_each(" (?=with |that |which |whose )", text):
            if (subject := self._parse_noun_phrase(noun_phrase)) is None:
                continue
            word, _, rest = modifier.partition(" ")
            predicate = {"with": f"has {rest}", "whose": f"its {rest}"}.get(word.lower(), rest)
            if clauses := self._parse_predicates(predicate):
                return subject + clauses
        return None

    def _parse_noun_phrase(self, text: str) -> Clauses | None:
        """Parse `a plan`, `the Basic plan`, `the plan named Basic` or `Basic`."""
        vocabulary = self._vocabulary
        if match := _match(rf"{_INDEFINITE} (\w+)", text):
            if vocabulary.is_record_noun(match[1]):
                return []
            field = vocabulary.find_noun_field(match[1])
            return [HasValue(field.name)] if field and not field.is_price else None
        if _match("an? .+", text) and text[1:].islower():  # `a team member` names no member.
            return None
        phrase = re.sub(r"^(?:the|an?) ", "", text, flags=re.IGNORECASE)
        for pattern in (r"(?P<name>.+) (?P<noun>\w+)", r"(?P<noun>\w+) (?:named |called )?(?P<name>.+)"):
            if (match := _match(pattern, phrase)) and (name := _parse_name(match["name"])):
                noun = match["noun"].lower()
                field = vocabulary.find_noun_field(noun)
                if field is None and vocabulary.is_record_noun(noun):
                    field = vocabulary.find_name_field()
                if field and not field.is_price:
                    return [EqualsText(field.name, name, noun)]
        # One word after an article, as in `the CEO`, is more often a role or a kind than a name.
        is_kind = _match(r"(?:the|an?) \w+", text) or vocabulary.is_record_noun(phrase)
        if is_kind or vocabulary.find_field(phrase):
            return None
        name, field = _parse_name(phrase), vocabulary.find_name_field()
        return [EqualsText(field.name, name)] if name and field else None

    def _iter_attributes(self, text: str) -> Iterator[tuple[Clauses, FieldInfo]]:
        """Yield the owner and the field of `a price`, `the price of OWNER` or `OWNER's price`."""
        if (match := _match(rf"{_INDEFINITE} (.+)", text)) and (field := self._find_field(match[1])):
            yield [], field
        pairs = [(owner, phrase) for phrase, owner in _split_at_each(" (?:of|for) ", text)]
        for owner_text, phrase in [*pairs, *_split_at_each("(?:['’]s)? ", text)]:
            if (field := self._find_field(phrase)) and (owner := self._parse_subject(owner_text)) is not None:
                yield owner, field

    def _parse_predicates(self, text: str) -> Clauses | None:
        """Parse predicates that are joined by `and`. After `has`, the later ones may omit it."""
        if (clauses := self._parse_predicate(text)) is not None:
            return clauses
        for first_text, rest in _split_at_each(",? and |, ", text):
            if (first := self._parse_predicate(first_text)) is not None:
                if _match("has .+", first_text) and not _match("(?:has|is|costs|its) .+", rest):
                    rest = f"has {rest}"
                clauses = self._parse_predicates(rest)
                return None if clauses is None else first + clauses
        return None

    def _parse_predicate(self, text: str) -> Clauses | None:
        if _match(_FOUND, text):
            return []
        if match := _match(r"(?:has|lists|states|shows) (.+)", text):
            return self._parse_possession(match[1])
        if match := _match(r"its (.+?) (is .+)", text):
            field = self._find_field(match[1])
            return field and self._parse_field_predicate(field, match[2])
        if (match := _match(r"(costs|is priced(?: at)?|is) (.+)", text)) and (
            field := self._vocabulary.find_price_field()
        ):
            clause = _parse_bound(field, match[2])
            # Without a currency, `is under 20` may concern any quantity.
            return [clause] if clause and (clause.currency or match[1].lower() != "is") else None
        return None

    def _parse_possession(self, text: str) -> Clauses | None:
        """Parse `a price`, `a price under $20`, `the status Open` or `more than 100 reviews`."""
        if field := self._find_field(text):
            return [_require_value(field)]
        for left, right in _split_at_each(" ", text):
            if (field := self._find_field(left)) and (
                clauses := self._parse_value(field, re.sub("^of ", "", right))
            ):
                return clauses
            is_bound = _match(f"(?:{_COMPARISON}).+", left)
            if is_bound and (field := self._find_field(right)) and (clause := _parse_bound(field, left)):
                # `at least 2 prices` counts prices, but a field named `reviews` holds a count.
                return [clause] if field.name.lower().replace("_", " ") == right.lower() else None
        return None

    def _parse_field_predicate(self, field: FieldInfo, text: str) -> Clauses | None:
        if _match(_FOUND, text):
            return [_require_value(field)]
        match = _match("is (.+)", text)
        return match and self._parse_value(field, match[1])

    def _parse_value(self, field: FieldInfo, text: str) -> Clauses | None:
        if clause := _parse_bound(field, text):
            return None if field == self._vocabulary.find_name_field() else [clause]
        name = _parse_name(text)
        return [EqualsText(field.name, name)] if name and not field.is_price else None

    def _find_field(self, phrase: str) -> FieldInfo | None:
        """Return the field that `phrase` names. A plural such as `prices` must be the field's own name."""
        if not _match(r"[\w -]+", phrase) or not (field := self._vocabulary.find_field(phrase)):
            return None
        last_word = phrase.lower().split()[-1]
        is_plural = last_word.endswith("s") and split_words(last_word) != (last_word,)
        return None if is_plural and last_word not in f"{field.name} {field.description}".lower() else field


def _parse_bound(field: FieldInfo, text: str) -> ComparesTo | None:
    """Parse `less than $20 a month` or `4.5 or more`. A period must be that of the field's description."""
    if not (match := _match(_BOUND, text)) or (match["comparison"] and match["direction"]):
        return None
    units = [unit.strip() for unit in (match["before"], match["after"]) if unit]
    currencies = [_parse_currency(unit) for unit in units]
    if None in currencies or len(set(currencies)) > 1:
        return None
    description = f"{field.name.replace('_', ' ')} {field.description}"
    periods = find_periods(match["period"] or "")
    if periods and periods != find_periods(description):
        return None
    try:
        bound = parse_number("".join(filter(None, match.group("before", "number", "after"))))
    except ValueError:
        return None
    comparison = _COMPARISONS_BY_PHRASE[(match["comparison"] or "exactly").lower()]
    if match["direction"]:
        comparison = "at least" if match["direction"].lower() == "more" else "at most"
    return ComparesTo(
        field.name,
        comparison,
        bound,
        currency=next(iter(currencies), None),
        period=_get_only_item(find_periods(description)),
        declared_currency=_get_only_item(find_currencies(description)),
    )


def _parse_currency(unit: str) -> str | None:
    """Return the currency that the whole of `unit` names, or None."""
    is_whole_name = _match(r"[A-Z]{0,3}\$|\W|[^\W\d]+", unit)
    return _get_only_item(find_currencies(unit)) if is_whole_name else None


def _parse_name(text: str) -> str | None:
    """Return `text` if it is a proper name: quoted, capitalized, or in _LOWERCASE_NAMES."""
    if _match(_QUOTED, text):
        return text[1:-1].strip() or None
    words = text.split()
    is_name = all(
        re.fullmatch(r"\w[\w.+-]*", word)
        and not _match(_NOT_A_NAME, word)
        and (word != word.lower() or word in _LOWERCASE_NAMES or (index > 0 and word[0].isdigit()))
        for index, word in enumerate(words)
    )
    return text if is_name else None


def _require_value(field: FieldInfo) -> Clause:
    return HasAmount(field.name) if field.is_price else HasValue(field.name)


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def _split_at_each(separator: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield the text before and after each match of the pattern `separator`, from left to right."""
    for match in re.finditer(separator, text, re.IGNORECASE):
        yield text[: match.start()], text[match.end() :]


def _get_only_item(items: set[str]) -> str | None:
    return next(iter(items)) if len(items) == 1 else None
