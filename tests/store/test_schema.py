import random
import string

from tests.store.helpers import URL_A, load_record_data, make_page_records, make_page_row
from trailhound.engine.jobs import UrlLogEntry
from trailhound.spec import Seed
from trailhound.store import pages, seeds, url_log
from trailhound.store.pages import StoredBody
from trailhound.store.record_writer import RecordWriter
from trailhound.urls import MAX_URL_LENGTH


def test_indexes_accept_max_length_url_and_objective_name(session):
    rng = random.Random(1)
    url = URL_A + "".join(rng.choices(string.ascii_letters, k=MAX_URL_LENGTH - len(URL_A)))
    objective = "".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(100))
    seeds.add_seeds(session, [Seed(url=url)])
    url_log.write_entries(session, [UrlLogEntry(url, queued=True)], checkpoint=1)
    pages.save_pages(session, [make_page_row(url)])
    pages.save_body(session, url, StoredBody("text/html", "now", b"\0\xff"))
    RecordWriter(session).write_records([make_page_records(url, {"n": 1}, objective=objective)])
    assert pages.load_body(session, url).content == b"\0\xff"
    assert load_record_data(session, objective) == [{"n": 1}]
