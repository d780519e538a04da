import pytest

from tests.store.helpers import URL_A, URL_B, load_record_data, make_page_records
from trailhound.records.types import ExtractedRecord
from trailhound.store import crawls, record_reader
from trailhound.store.record_writer import RecordWriter


def write_page(store, url, *records, key=("plan",), **fields):
    """Write one page in its own transaction, and return the numbers of added and removed records."""
    with crawls.open_write_session(store, "crawl") as session:
        (result,) = RecordWriter(session).write_records([make_page_records(url, *records, key=key, **fields)])
    return len(result.added_ids), len(result.removed_ids)


def load_committed_data(store):
    with crawls.open_read_session(store, "crawl") as session:
        return load_record_data(session)


def make_plan_data(name, price=None):
    return {"plan": name, "price": price}


def test_write_records_returns_first_result_for_repeated_visit(store):
    first_counts = write_page(store, "/a", make_plan_data("Basic"))
    repeated_counts = write_page(store, "/a", make_plan_data("Other"), make_plan_data("More"))
    assert first_counts == repeated_counts == (1, 0)
    assert load_committed_data(store) == [make_plan_data("Basic")]


def test_write_records_is_idempotent_within_and_across_batches(session):
    batch = [make_page_records(URL_A, {"n": 1}, {"n": 1}), make_page_records(URL_A, {"n": 2})]
    first_results = RecordWriter(session).write_records(batch)
    repeated_results = RecordWriter(session).write_records([make_page_records(URL_A, {"n": 3})])
    assert first_results[0] == first_results[1] == repeated_results[0]
    assert load_record_data(session) == [{"n": 1}, {"n": 1}]


def test_write_records_replaces_from_same_url_and_fills_nulls_from_other_urls(store):
    write_page(store, "/a", make_plan_data("Basic", 12), make_plan_data("Grower"))
    assert write_page(store, "/b", make_plan_data("Basic", 99), make_plan_data("Grower", 39)) == (0, 0)
    assert write_page(store, "/a", make_plan_data("Basic", 15), make_plan_data("Grower"), visit=1) == (0, 0)
    assert load_committed_data(store) == [make_plan_data("Basic", 15), make_plan_data("Grower", 39)]


def test_write_records_merges_equal_keys_within_batch(session):
    batch = [
        make_page_records(URL_A, {"k": 1, "x": 1, "y": None}, key=["k"]),
        make_page_records(URL_B, {"k": 1, "x": 2, "y": 2}, key=["k"]),
    ]
    RecordWriter(session).write_records(batch)
    assert load_record_data(session) == [{"k": 1, "x": 1, "y": 2}]


def test_write_records_replaces_records_and_logs_change_on_revisit(session):
    for visit in (0, 1):
        batch = [make_page_records(URL_A, {"k": 1, "price": visit}, key=["k"], visit=visit)]
        RecordWriter(session).write_records(batch)
    assert load_record_data(session) == [{"k": 1, "price": 1}]
    changes = record_reader.iter_changes(session)
    assert [(change.old["price"], change.new["price"]) for change in changes] == [(0, 1)]


def test_write_records_removes_record_when_no_page_contains_it(store):
    write_page(store, "/a", make_plan_data("Basic"))
    write_page(store, "/b", make_plan_data("Basic"))
    assert write_page(store, "/a", visit=1) == (0, 0)
    assert write_page(store, "/b", visit=1) == (0, 1)
    assert load_committed_data(store) == []


def test_write_records_does_not_merge_across_partitions_or_on_null_key(store):
    assert write_page(store, "/a", make_plan_data("Basic"), partition="a") == (1, 0)
    assert write_page(store, "/b", make_plan_data("Basic"), partition="b") == (1, 0)
    records = [make_plan_data(None, price) for price in (1, 2, 2)]
    assert write_page(store, "/c", *records) == (3, 0)


@pytest.mark.parametrize(("page_score", "expected_count"), [(70, 1), (None, 2)], ids=["local", "generative"])
def test_write_records_merges_passages_across_pages_only_for_local_model(store, page_score, expected_count):
    passage = ExtractedRecord("A passage.", quote="A passage.", score=70)
    for url in ("/a", "/b"):
        write_page(store, url, passage, key=(), score=page_score)
    assert len(load_committed_data(store)) == expected_count
