import re
from pathlib import Path

import pytest

import trailhound.web
from trailhound.web.errors import (
    MAX_RETRY_AFTER_SECONDS,
    FetchError,
    PageError,
    UnreadableError,
    parse_retry_after,
)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("2", 2),
        ("0", 0),
        ("999999999", MAX_RETRY_AFTER_SECONDS),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 7),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 7),
        ("Sun Nov  6 08:49:37 1994", 7),
        ("Sun, 06 Nov 1994 08:00:00 GMT", None),
        *[(invalid, None) for invalid in ("-5", "", "soon", "nan", "inf", "Sun, 99 Nov 1994 08:49:37 GMT")],
    ],
)
def test_parse_retry_after_accepts_seconds_and_dates(value, seconds):
    assert parse_retry_after(value, "Sun, 06 Nov 1994 08:49:30 GMT") == seconds


def test_parse_retry_after_uses_local_clock_without_date_header():
    assert parse_retry_after("Fri, 01 Jan 2100 00:00:00 GMT") == MAX_RETRY_AFTER_SECONDS


@pytest.mark.parametrize("error_class", [FetchError, UnreadableError])
def test_page_errors_have_cause_and_message(error_class):
    error = error_class("blocked", "The site responded with a bot challenge.")
    assert isinstance(error, PageError)
    assert (error.cause, str(error)) == ("blocked", "The site responded with a bot challenge.")


def test_fetch_error_causes_are_documented():
    source = "".join(path.read_text() for path in Path(trailhound.web.__file__).parent.rglob("*.py"))
    causes = set(re.findall(r'FetchError\(\s*"(\w+)"', source))
    docs = (Path(__file__).parents[2] / "docs/fetching.md").read_text()
    assert "robots" in causes
    assert {cause for cause in causes if f"| `{cause}` |" not in docs} == set()
