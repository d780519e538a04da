import json

from tests.engine.simulation import CrawlSimulation, FakePage, make_objective, make_url
from trailhound.engine.progress import build_evidence, build_progress
from trailhound.objectives.evidence import EvidenceRecord


def test_progress_and_evidence_fit_in_payload_and_sample_sites_evenly_with_non_ascii_text():
    crawl = CrawlSimulation(
        {make_url(0): FakePage()}, make_objective("o"), make_objective("p"), per_site=True
    )
    for number in range(1500):
        for objective_state in crawl.state.tracker.get_states(f"site{number}.test").values():
            objective_state.judge_reason = "🐕" * 1000
            for index in range(3):
                objective_state.evidence.add(
                    EvidenceRecord(str(index), "🐕" * 200, make_url(index), "犬" * 300)
                )
    progress, evidence = build_progress(crawl.engine), build_evidence(crawl.state.tracker)
    assert len(json.dumps([progress, evidence])) < 1_200_000
    assert progress["objectives"]["o"]["site_count"] == 1501
    for records in evidence.values():
        assert len(records) == len({record["site"] for record in records}) > 50
