import pytest

from trailhound.objectives.evidence import EvidenceRecord
from trailhound.objectives.state import ObjectiveState, ObjectiveUpdate
from trailhound.pipeline.plan_builder import Tuning, build_plan
from trailhound.registry import Registry
from trailhound.spec import parse_spec


@pytest.mark.parametrize(
    ("settings", "score", "page_count"),
    [({}, 90, 25), ({}, 76, 50), ({}, 50, 72), ({"stall_after": 5}, 50, 6)],
)
def test_state_stalls_later_for_lower_top_score_unless_stall_after_is_set(settings, score, page_count):
    spec = parse_spec({"seeds": ["example.com"], "objectives": [{"goal": "prices", **settings}]})
    (plan,) = build_plan(spec, Registry(), Tuning()).objectives
    state = ObjectiveState()
    passage = EvidenceRecord("a", "text", url="url", quote="text", score=score)
    update = ObjectiveUpdate(plan.name, added_count=1, is_progress=True, records=[passage])
    for _ in range(page_count):
        assert state.stop_reason is None
        state.apply_update(plan, update, is_revisit=False, is_rated_relevant=False)
        update = ObjectiveUpdate(plan.name)
    assert state.stop_reason == "stalled"
