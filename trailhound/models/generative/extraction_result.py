"""Converts a model's replies about one page into the records that the page's text supports."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from trailhound.models.generative.citation_checks import CitationChecker, UngroundedValueError
from trailhound.models.generative.extraction_task import ExtractionTask
from trailhound.models.generative.page_lines import PageLine
from trailhound.models.generative.prompt import JsonReply, is_number
from trailhound.models.generative.record_merge import CitedRecord, merge_cited_records
from trailhound.models.generative.record_schema import remove_disallowed_nulls
from trailhound.records.refusals import RefusalLog
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.json_schema import SchemaValidator

type TaskReplies = Sequence[tuple[ExtractionTask, JsonReply]]

_MAX_PASSAGE_LENGTH = 2000
_DEFAULT_PASSAGE_SCORE = 50.0
_UNGROUNDED_REASON = "the model gave a value that the cited lines of the page do not state"


def build_extraction_result(task_replies: TaskReplies) -> ExtractionResult:
    """Return the verified records of one page, and the number of records that were rejected."""
    if not task_replies:
        return ExtractionResult([], 0)
    first_task, _ = task_replies[0]
    return _collect_passages(task_replies) if first_task.objective.is_text else _collect_records(task_replies)


def _collect_records(task_replies: TaskReplies) -> ExtractionResult:
    """Verify each record against its citations, merge duplicates, and validate against the schema."""
    cited_records = []
    refusal_log = RefusalLog()
    ungrounded = set()  # A set, so that a record in the overlap of two windows counts once.
    for task, reply in task_replies:
        for record in reply["records"]:
            try:
                if cited_record := _locate_record(task, record):
                    cited_records.append(cited_record)
            except UngroundedValueError as error:
                data = record.get("data", record)
                if (identity := repr((data, task.get_cited_indexes(record)))) not in ungrounded:
                    ungrounded.add(identity)
                    value = error.value if error.field_name else data
                    refusal_log.add_dropped_record(error.field_name or None, value, _UNGROUNDED_REASON)
    task, _ = task_replies[0]
    validator = SchemaValidator(task.objective.record_schema or {}, check_formats=True)
    # Validate after merging, so that a record cut by a window boundary is not counted as rejected.
    records = [
        ExtractedRecord(
            remove_disallowed_nulls(merged.data, task.schema), _build_quote(task.lines, merged.quote_indexes)
        )
        for merged in merge_cited_records(cited_records, task.objective.key)
    ]
    valid_records = []
    for extracted in records:
        if validator.is_valid(extracted.data):
            valid_records.append(extracted)
        else:
            field, reason = validator.describe_error(extracted.data)
            refusal_log.add_dropped_record(field, extracted.data[field] if field else extracted.data, reason)
    return refusal_log.build_result(valid_records)


def _locate_record(task: ExtractionTask, record: dict[str, Any]) -> CitedRecord | None:
    """Verify `record` against the lines that it cites, or else against another line of the window.

    Models miscount lines, so the nearest line that contains every value by itself is also accepted.
    """
    cited_indexes = task.get_cited_indexes(record)
    try:
        return _verify_record(task, record, cited_indexes)
    except UngroundedValueError:
        first_cited_index = min(cited_indexes, default=0)
        for index in sorted(task.window, key=lambda index: abs(index - first_cited_index)):
            with suppress(UngroundedValueError):
                cited_record = _verify_record(task, record, [index])
                if cited_record and cited_record.quote_indexes == {index}:
                    return cited_record
        raise


def _verify_record(
    task: ExtractionTask, record: dict[str, Any], cited_indexes: list[int]
) -> CitedRecord | None:
    """Return `record` with the lines that contain its values, or None if it has no value from the page.

    Raises UngroundedValueError if it has none of the schema's fields, or a value is not in the cited lines.
    """
    data, source_phrases = record.get("data", record), record.get("says")
    if not isinstance(data, dict) or data.keys().isdisjoint(task.schema.properties):
        raise UngroundedValueError
    checker = CitationChecker(
        task.lines, cited_indexes, source_phrases if isinstance(source_phrases, dict) else {}
    )
    verified_data = checker.verify_value(data, task.schema)
    if verified_data is None or not checker.matched_indexes:
        return None
    quote_indexes = frozenset(checker.matched_indexes)
    body_indexes = frozenset(index for index in quote_indexes if not task.lines[index].is_heading)
    return CitedRecord(
        data=verified_data,
        quote_indexes=quote_indexes,
        anchor_indexes=body_indexes or quote_indexes,
        window=task.window,
    )


def _collect_passages(task_replies: TaskReplies) -> ExtractionResult:
    """Return the cited passages, best first, using each line once. Those that cite no line are rejected."""
    candidates = [
        (task.get_cited_indexes(record), _parse_passage_score(record))
        for task, reply in task_replies
        for record in reply["records"]
    ]
    first_task, _ = task_replies[0]
    lines = first_task.lines
    used_indexes: set[int] = set()
    passages = []
    for cited_indexes, score in sorted(candidates, key=lambda candidate: (-candidate[1], -len(candidate[0]))):
        unused_indexes = [index for index in cited_indexes if index not in used_indexes]
        for group in _group_consecutive_lines(lines, unused_indexes):
            if score > 0 and not all(lines[index].is_heading for index in group):
                used_indexes.update(group)
                text = _build_quote(lines, group)
                passages.append(ExtractedRecord(text, text, score))
    rejected_count = sum(1 for cited_indexes, _ in candidates if not cited_indexes)
    return ExtractionResult(passages, rejected_count)


def _parse_passage_score(record: dict[str, Any]) -> float:
    score: Any = record.get("score")
    return float(score) if is_number(score) and 0 <= score <= 100 else _DEFAULT_PASSAGE_SCORE


def _group_consecutive_lines(lines: Sequence[PageLine], indexes: Sequence[int]) -> list[list[int]]:
    """Split `indexes` into groups of consecutive lines of at most _MAX_PASSAGE_LENGTH characters."""
    groups: list[list[int]] = []
    for index in indexes:
        is_consecutive = groups and groups[-1][-1] == index - 1
        if is_consecutive and len(_build_quote(lines, [*groups[-1], index])) <= _MAX_PASSAGE_LENGTH:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def _build_quote(lines: Sequence[PageLine], indexes: Iterable[int]) -> str:
    """Join the lines at `indexes` with newlines, or with a space where they are adjacent in one block."""
    sorted_indexes = sorted(indexes)
    text = lines[sorted_indexes[0]].text
    for previous, index in pairwise(sorted_indexes):
        is_continuation = index == previous + 1 and lines[index].block_id == lines[previous].block_id
        text += (" " if is_continuation else "\n") + lines[index].text
    return text
