"""Learns selectors from a generative model's records, verifies them on held-out pages, and replays them."""

from collections.abc import Sequence
from typing import NamedTuple

from trailhound.errors import InputError
from trailhound.extraction.extractor import MAX_CPU_SECONDS_PER_PAGE, SelectorExtractor
from trailhound.extraction.induction.samples import PageSample, RecordData
from trailhound.extraction.query import SelectorTimeoutError, cpu_deadline
from trailhound.extraction.replay.fingerprints import compute_page_features
from trailhound.records.types import ExtractedRecord
from trailhound.spec import Objective, Selectors
from trailhound.web.html.page import Page

_HELD_OUT_PAGE_COUNT = 2
_MAX_LEARNING_CPU_SECONDS = 10


class ReplayResult(NamedTuple):
    """The records that learned selectors extracted from a page, and the page's features."""

    records: list[ExtractedRecord]
    features: set[int]

    @property
    def has_equal_records(self) -> bool:
        return len(_to_record_set([record.data for record in self.records])) < len(self.records)

    def has_same_records(self, records: Sequence[RecordData]) -> bool:
        """Compare with `records` exactly, ignoring order. Duplicates count once, as in the store."""
        return _to_record_set([record.data for record in self.records]) == _to_record_set(records)


class VerifiedSelectors(NamedTuple):
    """Selectors that reproduced the model's records, and the features of the pages on which they did."""

    selectors: Selectors
    features: set[int]


def replay_selectors(objective: Objective, selectors: Selectors, page: Page) -> ReplayResult | None:
    """Apply `selectors` to `page`. Return None if they find no record, refuse anything, or time out."""
    if selectors.has_json_paths != (page.json is not None):
        return None
    result = SelectorExtractor(objective, selectors)(page)
    if result.refusals or not result.records:
        return None
    records = [ExtractedRecord(_nullify_empty_lists(record.data), record.quote) for record in result.records]
    try:
        with cpu_deadline.limit(MAX_CPU_SECONDS_PER_PAGE):
            features = compute_page_features(page, selectors, [record.data for record in records])
    except SelectorTimeoutError:
        return None
    return ReplayResult(records, features)


def learn_verified_selectors(objective: Objective, samples: Sequence[PageSample]) -> VerifiedSelectors | None:
    """Return selectors that reproduce the model's records exactly on every sample, or None.

    The last _HELD_OUT_PAGE_COUNT samples with records are excluded from learning, and must contain a record
    that the other samples lack.
    """
    with_records = [(page, records) for page, records in samples if records]
    without_records = [(page, records) for page, records in samples if not records]
    training, held_out = with_records[:-_HELD_OUT_PAGE_COUNT], with_records[-_HELD_OUT_PAGE_COUNT:]
    if not training or _collect_records(held_out) <= _collect_records(training):
        return None
    return learn_exact_selectors(objective, training + without_records, with_records)


def learn_exact_selectors(
    objective: Objective, training: Sequence[PageSample], checked: Sequence[PageSample]
) -> VerifiedSelectors | None:
    """Return selectors learned from `training` if they give exactly the records of `checked`, else None."""
    # These are slow to import.
    from trailhound.extraction.induction.json_learner import learn_json_selectors
    from trailhound.extraction.induction.learner import learn_selectors

    learn = learn_json_selectors if any(page.json for page, _ in training) else learn_selectors
    try:
        with cpu_deadline.limit(_MAX_LEARNING_CPU_SECONDS):
            selectors = learn(objective, training, is_exhaustive=True)
    except InputError, SelectorTimeoutError:
        return None
    features: set[int] = set()
    for page, records in checked:
        replay = replay_selectors(objective, selectors, page)
        if replay is None or not replay.has_same_records(records):
            return None
        features |= replay.features
    return VerifiedSelectors(selectors, features)


def _nullify_empty_lists(data: RecordData) -> RecordData:
    """Replace `[]` with None, as in the model's records."""
    return {name: None if value == [] else value for name, value in data.items()}


def _collect_records(samples: Sequence[PageSample]) -> set[object]:
    return _to_record_set([record for _, records in samples for record in records])


def _to_record_set(records: Sequence[RecordData]) -> set[object]:
    return set(map(_to_hashable, records))


def _to_hashable(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((name, _to_hashable(child)) for name, child in value.items())
    return tuple(map(_to_hashable, value)) if isinstance(value, list) else value
