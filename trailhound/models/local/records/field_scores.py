"""Scores a set of corresponding candidates as the values of one field."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from trailhound.extraction.detection import typed_values
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.models.local.records.concepts import ConceptSpace
from trailhound.models.local.records.record_query import FieldQuery

MIN_FIELD_SCORE = 1.0
_MAX_SAMPLES = 5
_MAX_SHORT_TEXT_LENGTH = 90
_MIN_LABEL_SIMILARITY = 0.38
_MIN_VALUE_SIMILARITY = 0.2
_CODE = re.compile(r"(?=\S*\d)[A-Za-z\d][\w./-]{2,30}|[A-Z][A-Z-]{3,30}")
_FAX_NUMBER = re.compile(r"(?<![/&] )(?<!/)\b(?:tele)?fax\b\W{0,4}\d[\d ().–-]*", re.IGNORECASE)
_EMPLOYMENT_TYPE = re.compile(
    r"(?:full|part)[ -]?time|contract|permanent|temporary|internship|(?:voll|teil)zeit", re.IGNORECASE
)
_FINDERS: dict[str, Callable[[str], str]] = {
    "date": typed_values.find_date,
    "time": typed_values.find_time,
    "duration": typed_values.find_duration,
    "email": typed_values.find_email,
    "phone": typed_values.find_phone,
    "address": typed_values.find_address,
    "rating": typed_values.find_number,
    "count": typed_values.find_number,
    "code": lambda text: text if _CODE.fullmatch(text) else "",
}
SELF_EVIDENT_KINDS = ("date", "time", "duration", "email", "phone", "address")
"""The kinds whose values are recognized by their form alone."""


def read_value(field: FieldQuery, candidate: ValueCandidate) -> str:
    """Return the part of the text of `candidate` that has the form of `field`, or ""."""
    text = candidate.text
    if field.kind in ("description", "features") or field.field_type.is_array:
        return text
    if len(text) > 2 * _MAX_SHORT_TEXT_LENGTH:
        return ""
    if field.kind == "phone" and "fax" not in field.words:
        text = _FAX_NUMBER.sub("", text) if candidate.label.lower() not in ("fax", "telefax") else ""
    if field.kind == "location" and _EMPLOYMENT_TYPE.fullmatch(text):
        return ""
    if finder := _FINDERS.get(field.kind):
        value = finder(text)
        return (
            text
            if field.kind == "duration" and value and len(text) - len(value) < 8 and not candidate.label
            else value
        )
    if field.field_type.is_number:
        return typed_values.find_number(text)
    is_plain = candidate.line_count == 1 and len(text) <= _MAX_SHORT_TEXT_LENGTH and not text.endswith(":")
    return text if is_plain and (field.kind == "other" or any(map(str.isalpha, text))) else ""


def select_samples[T](values: Sequence[T]) -> list[T]:
    """Return at most _MAX_SAMPLES evenly spaced `values`."""
    return list(values[:: max(1, len(values) // _MAX_SAMPLES)][:_MAX_SAMPLES])


def score_label(space: ConceptSpace, field: FieldQuery, label: str) -> float:
    """Return 0 for a label that is unrelated to `field`, and up to 3 for one that means the same."""
    if not label:
        return 0
    label_words = set(re.findall(r"\w+", label.lower()))
    if label_words and label_words <= field.words:
        return 3
    similarity = space.compute_similarity([label.lower()], field.vectors)
    if field.kind not in ("other", "count"):
        kind_scores = space.score_field_kinds(label.lower())
        if max(kind_scores, key=kind_scores.__getitem__) == field.kind:
            similarity = max(similarity, kind_scores[field.kind] - 0.2)
        else:
            similarity -= 0.1
    return min(max(similarity - _MIN_LABEL_SIMILARITY, 0) * 9, 2.8)


def score_candidates(space: ConceptSpace, field: FieldQuery, candidates: Sequence[ValueCandidate]) -> float:
    """Return the evidence that `candidates` are values of `field`. MIN_FIELD_SCORE is enough to use them."""
    samples = select_samples(candidates)
    first = samples[0]
    label_score = score_label(space, field, first.label)
    score = label_score or (-0.5 if len(first.label) > 3 else 0)
    score += 1.3 * fmean(not field.class_words.isdisjoint(sample.words) for sample in samples)
    if first.node.parent and not field.class_words.isdisjoint(first.node.parent.words):
        score += 0.4
    if first.node.is_hidden or first.node.is_struck:
        score -= 0.6
    if field.field_type.is_array or field.kind == "features":
        is_list = fmean(len(get_members(sample)) > 1 for sample in samples)
        score += is_list * (1.5 if field.kind == "features" and "ul" in first.tags else 0.4)
    return score + _score_texts(space, field, samples)


def get_members(candidate: ValueCandidate) -> list[tuple[int, int]]:
    """Return the ranges of the children of `candidate` if they are the members of a list."""
    children = [] if candidate.is_part else candidate.node.children
    tags = [child.tag for child in children]
    common_tag = max(tags, key=tags.count, default="")
    is_list = common_tag in ("li", "a", "span") and tags.count(common_tag) > 1
    return [(child.start, child.end) for child in children if is_list and child.tag == common_tag]


def _score_texts(space: ConceptSpace, field: FieldQuery, samples: list[ValueCandidate]) -> float:
    texts = [sample.text for sample in samples]
    if field.kind in SELF_EVIDENT_KINDS:
        share = fmean(len(read_value(field, sample)) / len(sample.text) for sample in samples)
        is_marked = "time" in samples[0].tags or "address" in samples[0].tags
        if (
            field.kind == "address"
            and samples[0].line_count in (2, 3)
            and not typed_values.find_phone(texts[0])
        ):
            return 1.8 if samples[0].node.element.find("br") is not None else 1.2
        return 0.8 + 0.7 * share + (0.3 if is_marked else 0) - 0.1 * samples[0].line_count
    if field.kind == "description":
        length = fmean(map(len, texts))
        return min(length / 40, 1.5) - 0.8 * (fmean(sample.line_count for sample in samples) - 1)
    if value_type := field.definition.value_type:
        is_compound = fmean(len(sample.node.children) > 1 and not sample.is_part for sample in samples)
        probabilities = space.classify_values(texts)
        non_value_score = probabilities["action"] + probabilities["prose"]
        has_separator = fmean(bool(re.search(r"[·•|:]|^(?i:by|at) ", text)) for text in texts)
        return 2.8 * probabilities[value_type] - non_value_score - 0.5 * is_compound - 0.8 * has_separator
    if field.kind == "code":
        return 0
    # The text has to describe itself, as `20 reviews` and `10 GB storage` do.
    has_word = fmean(
        any(word.rstrip("s") in text.lower() for word in field.words if len(word) > 3) for text in texts
    )
    similarity = space.compute_similarity(texts, field.vectors)
    has_digit = fmean(any(map(str.isdigit, text)) for text in texts)
    is_only_label = not has_digit and len(set(texts)) == 1 and score_label(space, field, texts[0]) > 1
    return -3 if is_only_label else 0.8 * has_word + 4 * max(similarity - _MIN_VALUE_SIMILARITY, 0)
