"""The input of selector learning. It is apart from the learner, which most crawls never import."""

from collections.abc import Sequence
from typing import Any

from trailhound.web.html.page import Page

RecordData = dict[str, Any]
PageSample = tuple[Page, Sequence[RecordData]]
"""A page and records that appear on it."""


def is_present(value: Any) -> bool:
    return value not in (None, "", [])
