from tests.store.helpers import URL_A, URL_B
from trailhound.engine.jobs import UrlLogEntry
from trailhound.spec import Seed
from trailhound.store import seeds, url_log


def test_seeds_are_deduplicated_and_loaded_until_queued(session):
    seeds.add_seeds(session, [Seed(url=URL_A, tag="first"), Seed(url=URL_B), Seed(url=URL_A, tag="second")])
    url_log.write_entries(session, [UrlLogEntry(URL_B, queued=True)], checkpoint=1)
    rows = seeds.load_unqueued_seeds(session, after_number=0, limit=10)
    assert [(row.url, row.tag) for row in rows] == [(URL_A, "first")]
    assert [row.origin for row in seeds.load_hosts_after(session, number=0)] == ["http://site.test"]
