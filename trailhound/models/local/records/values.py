"""The values that matching produces, before they are converted and checked."""

from typing import NamedTuple

from trailhound.extraction.detection.amounts import Amount
from trailhound.extraction.detection.groups import Item


class FoundValue(NamedTuple):
    """The text of one field of one record."""

    text: str
    context: str
    """The text on the page that contains `text`."""
    score: float = 0
    refusal_reason: str = ""
    """Why the value must not be used, or ""."""
    members: tuple[str, ...] = ()
    """The parts of `text`, if it is a list."""
    amount: Amount | None = None
    offset: int | None = None
    """The position in `TextTree.text`, if the value is displayed."""


class FoundRecord(NamedTuple):
    """The values of one record by field name, and its list item with its text."""

    values: dict[str, FoundValue]
    item_text: str = ""
    item: Item = ()
