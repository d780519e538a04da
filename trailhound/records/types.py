"""The types of records, from extraction to the results that users read."""

from typing import Any, Literal

from msgspec import Struct

MAX_REFUSALS = 20
MAX_REFUSAL_TEXT_LENGTH = 200


class SourceQuote(Struct):
    """A page that supplied some of a record's values, and the text that contains them."""

    url: str
    quote: str


class PageMetadata(Struct):
    """What a page states about itself. A value that it does not state is None."""

    title: str | None = None
    description: str | None = None
    language: str | None = None
    """A BCP 47 tag, such as `en-GB`."""
    published_at: str | None = None
    """In ISO 8601 format, with a time and an offset only if the page states them."""
    modified_at: str | None = None
    """In the same format as `published_at`."""
    canonical_url: str | None = None


class Record(Struct, omit_defaults=True):
    """A stored result of one objective, with the page that it came from."""

    objective: str
    """The objective's name."""
    data: Any
    """The record's fields as a dict, or the passage as a string for a text objective."""
    url: str
    """The URL of the record's first source page."""
    site: str
    """The seed's site that the page is attributed to: a host without `www.`."""
    quote: str
    """The text on the page that contains the record's values. Several excerpts are on separate lines."""
    fetched_at: str
    """When the page was fetched, in ISO 8601 format."""
    score: float | None = None
    """The relevance of a ranked passage, from 0 to 100. None for other records."""
    filled_from: list[SourceQuote] = []
    """Other pages with the same `key` that supplied values for fields that were null on the page at `url`."""
    metadata: PageMetadata | None = None
    """The metadata of the page at `url`, as last read. It is no part of the record's identity or changes."""


class Change(Struct):
    """A difference in one record that a check or a revisit found."""

    objective: str
    """The objective's name."""
    change: Literal["added", "changed", "removed"]
    """Without a `key`, an edit is `changed` if both versions have the same name, or are alone on a page."""
    key: dict[str, Any]
    """The values of the objective's `key` fields by name. Empty if it has no key."""
    old: Any
    """The record's data before the change. None for `added`."""
    new: Any
    """The record's data after the change. None for `removed`."""
    url: str
    """The URL of the page whose visit caused the change."""
    fetched_at: str
    """When that page was fetched, in ISO 8601 format."""
    sequence: int = 0
    """A number that is higher for each later change of the crawl. Numbers need not be consecutive."""


class SiteResult(Struct):
    """What one seed's site gave for one objective. It is not a record."""

    objective: str
    site: str
    record_count: int
    page_count: int
    """The number of the site's pages that were fetched."""
    stop_reason: str | None
    reason: str | None = None
    """Why the site has no record. None if it has one."""


class RecordOrigin(Struct, frozen=True, array_like=True):
    """What a record stands for on its page. It is persisted as an array, so its fields must keep their order.

    Equal records are different things if their origins have the same `role` and different subjects.
    """

    role: str
    """The markup of the record's list item, or `page` if the whole page is about the record."""
    subject: str
    """The identifying part of the item's link or of the page's URL, or else the text of its table row."""


class ExtractedRecord(Struct, frozen=True):
    """A record that was extracted from one page and is not stored yet."""

    data: Any
    """The record's fields as a dict, or the passage as a string for a text objective."""
    quote: str
    """The text on the page that contains the values. Several excerpts are on separate lines."""
    score: float | None = None
    """The relevance of a ranked passage, from 0 to 100. None for other records."""
    origin: RecordOrigin | None = None
    """Set only by the local model, for an objective without a `key`."""


class Refusal(Struct, frozen=True):
    """A value that was set to null, or a record that was dropped, and why."""

    field: str | None
    """The field's name. None if the reason concerns the whole record or page."""
    value: str
    """The refused text, or the record's text if `field` is None. At most MAX_REFUSAL_TEXT_LENGTH long."""
    reason: str
    is_record_dropped: bool = False
    """False if the record was kept with a null in `field`."""


class ExtractionResult(Struct, frozen=True):
    """The records that selectors or a model extracted from one page for one objective."""

    records: list[ExtractedRecord]
    rejected_count: int = 0
    """The number of records that failed conversion, schema validation or the check against the page."""
    refusals: list[Refusal] = []
    """The first MAX_REFUSALS distinct refusals, of records and of values."""
    nulled_count: int = 0
    """The number of values that were set to null in `records`, including those beyond `refusals`."""
