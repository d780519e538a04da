from tests.extraction.replay.samples import (
    OBJECTIVE,
    make_lamp_record,
    make_numbered_page,
    make_product_samples,
)
from tests.support.lamp_shop import make_product_page
from trailhound.extraction.replay.template_state import MIN_PAGES_TO_LEARN, LearnedTemplate, TemplateState
from trailhound.extraction.replay.verification import learn_verified_selectors, replay_selectors


def test_begin_attempt_backs_off_and_stops_after_five_failures():
    state, attempts = TemplateState(), []
    for number in range(1, 500):
        state.add_unmatched_page(f"/{number}", {1, 2}, has_records=True)
        if state.begin_attempt({1, 2}):
            attempts.append(number)
    assert attempts[:4] == [MIN_PAGES_TO_LEARN, 12, 24, 48]
    assert len(attempts) == 5


def test_claim_replay_increases_check_interval_and_is_idempotent():
    verified = learn_verified_selectors(OBJECTIVE, make_product_samples())
    template, checks = LearnedTemplate("lamps", fingerprint=set(), features=set(), sample_urls=[]), []
    matching_replay = replay_selectors(
        OBJECTIVE, verified.selectors, make_numbered_page(make_product_page(1))
    )
    for number in range(600):
        is_replayed = template.claim_replay(url := f"/{number}")
        assert template.claim_replay(url) == is_replayed
        if not is_replayed:
            checks.append(number)
            template.check_against_model(url, matching_replay, [make_lamp_record(1)])
    assert checks == [24, 97, 298, 499]
