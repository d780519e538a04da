"""What an objective asks for: the type of its records, and the kind of each field."""

import re
from dataclasses import dataclass

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.text_tree import convert_to_words, split_identifiers
from trailhound.extraction.field_types import FieldType, get_schema_field_type
from trailhound.models.local.records.concepts import ConceptSpace
from trailhound.models.local.records.topic_examples import UNRELATED_TOPICS
from trailhound.models.local.records.vocabulary import FIELD_KINDS, FieldKind
from trailhound.models.local.transformer import FloatArray
from trailhound.spec.objective import Objective

_MIN_KIND_SIMILARITY = 0.56
_MIN_TYPE_SIMILARITY = 0.55
_CLASS_WORD_BONUS = 0.08
_NUMBER_KINDS = ("price", "salary", "rating", "count", "duration", "code")
_UNKNOWN_KIND = FieldKind("")
_STOP_WORDS = frozenset(
    ("the", "of", "its", "it", "is", "in", "or", "and", "for", "what", "how", "to", "number")
)
_OLD_PRICE = re.compile(
    r"\b(?:old|original|was|previous|list price|regular|before|struck|msrp|rrp|compare|uvp)\b", re.IGNORECASE
)
_NEGATED_CLAUSE = re.compile(r"\b(?:not|never|rather than|instead of|excluding|without|nicht|pas)\b.*", re.I)
_SINGLE_RECORD = re.compile(
    r"(?<!on )(?<!in )(?<!from )(?<!of )\bthis (?!page|site|web|shop|store|month|week|year|compan|vendor"
    r"|categ)"
    r"|\bof this (?:item|product)|\bthe (?:product|item)(?:'s| on)|\bdiese[sn] (?:Produkt|Artikel)"
    r"|\bce produit"
    r"|\beste producto",
    re.IGNORECASE,
)


@dataclass(eq=False)
class FieldQuery:
    """One field of the record."""

    name: str
    kind: str
    """A key of FIELD_KINDS, or `other`."""
    field_type: FieldType
    vectors: FloatArray
    """The embeddings of the name and of the description."""
    words: frozenset[str]
    """The words of the name and of the description."""
    period: str | None = None
    """The period that a price must be for."""
    is_billed_yearly: bool = False
    is_old_price: bool = False

    @property
    def definition(self) -> FieldKind:
        return FIELD_KINDS.get(self.kind, _UNKNOWN_KIND)

    @property
    def class_words(self) -> frozenset[str]:
        """The words that name an element with this field's value."""
        return frozenset(self.definition.class_words.split()) | split_identifiers(self.name) - _STOP_WORDS


class RecordQuery:
    """An objective, interpreted once for all pages."""

    def __init__(self, space: ConceptSpace, objective: Objective) -> None:
        self.space = space
        self.objective = objective
        self.fields = [_build_field(space, objective, name) for name in objective.field_names]
        self.title_field = _choose_title_field(self.fields)
        """The field that names a record, if there is one."""
        if self.title_field and "name" in self.title_field.words:
            for field in self.fields:
                if field is not self.title_field and field.name.lower() == "title" and field.kind == "name":
                    field.kind = "job_title"  # Beside a name, a title is a role.
        self.price_field = min(
            (field for field in self.fields if field.kind == "price"),
            key=lambda field: field.is_old_price,
            default=None,
        )
        subject = _describe_field(objective, self.title_field.name) if self.title_field else objective.goal
        self.vectors = space.embed_texts([objective.goal, subject])
        self.record_type = self._classify_records(subject)
        """A key of RECORD_DESCRIPTIONS, or `other`."""
        self.type_weights = {
            name: min(max(score - 0.25, 0) / 0.3, 1) for name, score in self._score_types(subject).items()
        }
        """How near the goal is to each type of record, from 0 to 1."""
        self.expects_single_record = _SINGLE_RECORD.search(objective.goal) is not None
        self.may_have_equal_records = self.record_type not in ("plan", "organization", "person")
        """Whether two different things may have equal values, as two openings for one role do."""
        self.unrelated_topics = self._find_unrelated_topics()
        """The keys of TOPIC_EXAMPLES whose sections have no records."""

    def _find_unrelated_topics(self) -> frozenset[str]:
        """Return the topics that are unrelated to the type of record, except any that the goal asks for."""
        scores = self.space.score_topics(self.objective.goal)
        min_requested_score = max(_MIN_TYPE_SIMILARITY, scores.get(self.record_type, 0))
        topics = UNRELATED_TOPICS.get(self.record_type, "supplement").split()
        if self.record_type == "plan" and any(
            field.kind in ("organization", "brand") for field in self.fields
        ):
            topics.remove("competitor")
        return frozenset(topic for topic in topics if scores[topic] < min_requested_score)

    def _score_types(self, subject: str) -> dict[str, float]:
        goal_scores = self.space.score_record_types(self.objective.goal)
        scores = self.space.score_record_types(f"{self.objective.goal}. {subject}")
        return {name: max(score, goal_scores[name]) for name, score in scores.items()}

    def _classify_records(self, subject: str) -> str:
        scores = self._score_types(subject)
        kinds = {field.kind for field in self.fields}
        title_kind = self.title_field.kind if self.title_field else None
        if self.price_field and self.price_field.period:
            scores["plan"] += 0.2
        elif self.price_field:
            scores["product"] += 0.1
        if title_kind == "job_title" and scores["job"] > max(scores.values()) - 0.1:
            return "job"
        if title_kind in ("person", "name") and "job_title" in kinds:
            return "person"
        best = max(scores, key=scores.__getitem__)
        if scores[best] >= _MIN_TYPE_SIMILARITY:
            return best
        return title_kind if title_kind in ("person", "organization") else "other"


def _describe_field(objective: Objective, name: str) -> str:
    """Return the description of field `name`, or else its name as words."""
    schema = (objective.record_schema or {}).get("properties", {}).get(name)
    description = (
        schema.get("description") if isinstance(schema, dict) else (objective.fields or {}).get(name)
    )
    return str(description or convert_to_words(name))


def _build_field(space: ConceptSpace, objective: Objective, name: str) -> FieldQuery:
    schema = objective.record_schema
    field_type = get_schema_field_type(schema, name) if schema else FieldType()
    spoken_name, description = convert_to_words(name), _describe_field(objective, name)
    text = _NEGATED_CLAUSE.sub("", f"{spoken_name}, {description}")
    kind = _classify_field(space, spoken_name, description, field_type)
    period = price_words.find_requested_period(text) if kind == "price" else None
    return FieldQuery(
        name=name,
        kind=kind,
        field_type=field_type,
        vectors=space.embed_texts([spoken_name, description]),
        words=frozenset(re.findall(r"\w{2,}", text.lower())) - _STOP_WORDS,
        period=period,
        is_billed_yearly=period == "month" and price_words.BILLED_YEARLY.search(text) is not None,
        is_old_price=kind == "price"
        and _OLD_PRICE.search(re.sub(r"before (?:tax|vat)", "", text)) is not None,
    )


def _classify_field(space: ConceptSpace, name: str, description: str, field_type: FieldType) -> str:
    if field_type.format in ("date", "date-time"):
        return "date"
    by_name, by_description = space.score_field_kinds(name), space.score_field_kinds(description)
    combined = space.score_field_kinds(name if name == description else f"{name}: {description}")
    scores = {}
    for kind, definition in FIELD_KINDS.items():
        if not field_type.is_number or kind in _NUMBER_KINDS:
            is_named = name.split()[-1] in definition.descriptions.lower().split("|")
            best_part = max(by_name[kind] - 0.1, by_description[kind])
            scores[kind] = (best_part + combined[kind]) / 2 + (_CLASS_WORD_BONUS if is_named else 0)
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _MIN_KIND_SIMILARITY else "other"


def _choose_title_field(fields: list[FieldQuery]) -> FieldQuery | None:
    """Return the text field that names the record: by its kind, or because it is the first."""
    text_fields = [field for field in fields if field.field_type == FieldType()]
    first = fields[0] if fields[0] in text_fields else None
    names = [field for field in text_fields if field.kind == "name"]
    job_titles = [field for field in text_fields if field.kind == "job_title"]
    if first and first.kind == "person" and (job_titles or not names or "name" in first.words):
        return first
    if names or job_titles:
        return (names or job_titles)[0]
    return first if first and first.kind in ("other", "organization", "category", "location") else None
