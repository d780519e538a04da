"""Reads the refusals that are stored with each page's latest `WriteResult`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import msgspec

from trailhound.records.types import Refusal
from trailhound.store.record_writer import WriteResult
from trailhound.store.session import Session

_decode_write_result = msgspec.json.Decoder(WriteResult).decode


class PageRefusal(NamedTuple):
    """A refusal, with the page on which it occurred."""

    url: str
    refusal: Refusal


class RefusalSummary(NamedTuple):
    """The refusals of one objective."""

    rejected_count: int
    """The number of records that were dropped."""
    nulled_count: int
    """The number of values that were set to null."""
    samples: list[PageRefusal]


def iter_results_with_refusals(session: Session, objective: str) -> Iterator[tuple[str, WriteResult]]:
    """Yield the URL and the result of each page that has a refusal, in the order of extraction."""
    sql = (
        "SELECT url, receipt FROM harvests WHERE crawl = ? AND objective = ? AND receipt LIKE ? "
        "ORDER BY number"
    )
    for url, result_json in session.execute(sql, objective, '%"reason":%'):
        yield url, _decode_write_result(result_json)


def load_refusal_summary(session: Session, objective: str, max_samples: int) -> RefusalSummary:
    """Return the totals and up to `max_samples` distinct refusals, taken round-robin from the fields."""
    rejected_count = nulled_count = 0
    samples_by_field: dict[str | None, dict[Refusal, PageRefusal]] = defaultdict(dict)
    for url, result in iter_results_with_refusals(session, objective):
        rejected_count += result.rejected_count
        nulled_count += result.nulled_count
        for refusal in result.refusals:
            if len(samples := samples_by_field[refusal.field]) < max_samples:
                samples.setdefault(refusal, PageRefusal(url, refusal))
    rounds = zip_longest(*(samples.values() for samples in samples_by_field.values()))
    selected = list(islice(filter(None, chain.from_iterable(rounds)), max_samples))
    return RefusalSummary(rejected_count, nulled_count, selected)
