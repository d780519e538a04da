from tests.store.helpers import URL_A, URL_B
from trailhound.engine.jobs import UrlLogEntry
from trailhound.store import url_log


def test_url_log_keeps_url_queued_unless_its_checkpoint_is_rolled_back(session):
    first_entries = [UrlLogEntry(URL_A, queued=False, rule="max_depth"), UrlLogEntry(URL_A, queued=True)]
    second_entries = [
        UrlLogEntry(URL_A, queued=True),
        UrlLogEntry(URL_B, queued=True),
        UrlLogEntry(URL_B, queued=False, rule="excluded"),
    ]
    url_log.write_entries(session, first_entries, checkpoint=1)
    url_log.write_entries(session, second_entries, checkpoint=2)
    unknown_urls = [f"{URL_A}/{number}" for number in range(12_000)]
    assert url_log.load_queued_flags(session, [URL_A, *unknown_urls, URL_B]) == {URL_A: True, URL_B: True}
    url_log.unmark_queued_after(session, checkpoint=1)
    assert url_log.load_queued_flags(session, [URL_A, URL_B]) == {URL_A: True, URL_B: False}
