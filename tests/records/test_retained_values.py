from trailhound.records.merge import RecordSource, merge_sources
from trailhound.records.retained_values import retain_values


def make_source(url, price=None, size=None):
    return RecordSource(url, {"name": "Lamp", "price": price, "size": size}, "", "")


LISTING, DETAIL = make_source("/", price=5), make_source("/lamp", size=20)


def test_retained_value_yields_to_a_later_source():
    sources = retain_values([LISTING, DETAIL], [DETAIL])
    assert merge_sources(sources)[0] == {"name": "Lamp", "price": 5, "size": 20}
    relisted = make_source("/2", price=6)
    assert retain_values(sources, [*sources, relisted]) == [DETAIL, relisted]


def test_record_that_moves_keeps_only_the_values_of_other_removed_pages():
    sources = retain_values([LISTING, DETAIL], [make_source("/2", price=6)])
    assert merge_sources(sources)[0] == {"name": "Lamp", "price": 6, "size": 20}
    assert merge_sources(retain_values([LISTING], [make_source("/2")]))[0]["price"] is None
