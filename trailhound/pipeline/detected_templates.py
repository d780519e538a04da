"""Uses the local model's detection as a second reader, so that a generative model confirms a list once."""

from trailhound.extraction.induction.samples import PageSample
from trailhound.extraction.replay.verification import (
    ReplayResult,
    VerifiedSelectors,
    learn_exact_selectors,
    replay_selectors,
)
from trailhound.models import local
from trailhound.spec import Objective
from trailhound.web.html.page import Page

_MIN_LIST_LENGTH = 3


def can_detect_records() -> bool:
    """Return whether the local model is installed. It is never downloaded for this purpose."""
    return local.get_model_directory().is_dir()


def is_detected(objective: Objective, page: Page, replay: ReplayResult) -> bool:
    """Return whether the local model finds exactly the records of `replay` on `page`."""
    if not can_detect_records():
        return False
    result = local.load_model().extract_records(objective, page)
    return not result.refusals and replay.has_same_records([record.data for record in result.records])


def learn_detected_selectors(
    objective: Objective, sample: PageSample, held_out_page: Page
) -> VerifiedSelectors | None:
    """Return selectors for the list that a generative model read in `sample`, or None.

    They must give the model's records there, and what the local model detects on both pages.
    """
    sample_page, records = sample
    if len(records) < _MIN_LIST_LENGTH:
        return None
    detected = local.load_model().extract_records(objective, sample_page)
    if not ReplayResult(list(detected.records), set()).has_same_records(records):
        return None
    verified = learn_exact_selectors(objective, [sample], [sample])
    replay = verified and replay_selectors(objective, verified.selectors, held_out_page)
    if not (verified and replay and replay.features <= verified.features):
        return None
    return verified if is_detected(objective, held_out_page, replay) else None
