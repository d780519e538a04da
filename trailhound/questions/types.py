"""A question and its answer. This module imports neither the model nor the parser."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from pydantic import Field, ValidationError

from trailhound.errors import InputError
from trailhound.records.types import ExtractedRecord, Record
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.spec.base import Name, SpecModel, Text, format_validation_error
from trailhound.spec.crawl import LOCAL_MODEL

ANSWER_OBJECTIVE = "answer"


class Question(SpecModel):
    """What to find in a crawl's stored pages."""

    question: Text
    """What to find, in plain words."""
    fields: dict[Name, Text] | None = Field(None, min_length=1)
    """Maps a field name to its description. Without it, the answer is text passages."""
    model: str = LOCAL_MODEL
    """`local`, or a generative model as `provider:name`. The crawl's own model is not the default."""
    max_pages: int | None = Field(None, ge=1)
    """How many pages the model reads, most promising first."""
    max_model_calls: int | None = Field(None, ge=0)
    """Maximum requests to a generative model."""
    max_tokens: int | None = Field(None, ge=0)
    """Maximum input and output tokens."""
    max_usd: float | None = Field(None, ge=0)
    """Maximum model cost in US dollars."""

    def build_spec(self) -> CrawlSpec:
        """Return a spec without seeds that has the question as its objective, or raise InputError."""
        objective = {"name": ANSWER_OBJECTIVE, "goal": self.question, "fields": self.fields}
        limits = self.model_dump(include={"max_pages", "max_model_calls", "max_tokens", "max_usd"})
        return parse_spec(
            {"seeds": [], "keep_open": True, "objectives": [objective], "model": self.model, "limits": limits}
        )


def parse_question(values: Mapping[str, object]) -> Question:
    """Validate `values`. Raise InputError with the name of each invalid one."""
    try:
        return Question.model_validate(values)
    except ValidationError as error:
        raise InputError(format_validation_error(error)) from None


class SearchResult(Struct):
    """What a model found in the pages that it read."""

    records: list[tuple[int, ExtractedRecord]] = []
    """Each with the index of its page."""
    read_count: int = 0
    warnings: list[str] = []


class StoredPageCounts(Struct):
    """How much of a crawl an answer covers."""

    searched: int
    """The pages that have stored text."""
    read: int
    """The most promising of those, which the model read."""
    without_text: int
    """The pages that the crawl fetched, but of which it has no readable text."""


class QuestionUsage(Struct):
    """What one question spent on a generative model."""

    calls: int = 0
    tokens: int = 0
    usd: float = 0.0


class Answer(Struct):
    """The result of a question."""

    question: str
    fields: list[str]
    """The names of the records' fields. Empty if the records are passages."""
    records: list[Record]
    """Passages best first, or the records of the most promising page first."""
    pages: StoredPageCounts
    model: QuestionUsage
    warnings: list[str]
    """What the answer does not cover, and the setting that changes it."""

    def export(self, path: str | Path) -> int:
        """Write the records to `path`, in the format that its extension names, and return their count."""
        from trailhound.exports import export_records

        check_answer_path(path)
        return export_records(Path(path), lambda: self.records, {ANSWER_OBJECTIVE: self.fields})


def check_answer_path(path: str | Path) -> None:
    """Raise InputError unless `path` is a writable file with the extension of an export format."""
    from trailhound.exports import check_export_path, is_directory_path

    if is_directory_path(path):
        raise InputError(f"cannot write an answer to the directory {path}; give a file, such as answer.jsonl")
    check_export_path(path)
