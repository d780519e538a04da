import pytest

from trailhound.objectives.evidence import MAX_EVIDENCE_BYTES, Evidence, EvidenceRecord


def make_record(identity, data, quote="", **fields):
    return EvidenceRecord(identity, data, url="", quote=quote, **fields)


def make_evidence(*records):
    evidence = Evidence()
    for record in records:
        evidence.add(record)
    return evidence


@pytest.mark.parametrize(("record_count", "has_omissions"), [(128, False), (129, True)])
def test_evidence_holds_at_most_128_records(record_count, has_omissions):
    evidence = make_evidence(*(make_record(str(index), index) for index in range(record_count)))
    assert (len(evidence.records), evidence.has_omissions) == (128, has_omissions)


def test_evidence_holds_at_most_32_kib_of_encoded_data():
    evidence = make_evidence(
        make_record("a", "é" * (MAX_EVIDENCE_BYTES // 2 - 1), quote="the quote is not counted")
    )
    assert (evidence.size_bytes, evidence.has_omissions) == (MAX_EVIDENCE_BYTES, False)
    evidence.add(make_record("b", 1))
    assert (list(evidence.records), evidence.size_bytes, evidence.has_omissions) == (
        ["a"],
        MAX_EVIDENCE_BYTES,
        True,
    )


def test_evidence_ignores_older_revision():
    evidence = make_evidence(make_record("a", "new", revision=2), make_record("a", "old", revision=1))
    assert (evidence.records["a"].data, evidence.version) == ("new", 1)


def test_evidence_keeps_top_passages_without_reporting_omissions():
    evidence = make_evidence(*(make_record(str(index), "text", score=index / 2) for index in range(200)))
    assert (evidence.scores[:2], len(evidence.scores), evidence.has_omissions) == ([99.5, 99], 10, False)
