from tests.store.helpers import URL_A, load_record_data, make_page_records, make_page_row
from trailhound.engine.jobs import UrlLogEntry
from trailhound.store import crawls, pages, url_log
from trailhound.store.record_writer import RecordWriter


def test_insert_stores_text_with_nul_and_sql_placeholders(session):
    text = "a\0b ?%s 100% '"
    pages.save_pages(session, [make_page_row(URL_A, title=text, etag=text)])
    url_log.write_entries(session, [UrlLogEntry(URL_A, queued=True, anchor=text)], checkpoint=1)
    RecordWriter(session).write_records([make_page_records(URL_A, {text: text})])
    crawls.save_progress(session, {"state": "failed", "error": text})
    assert pages.load_pages(session, [URL_A])[URL_A].title.endswith("b ?%s 100% '")
    assert load_record_data(session) == [{text: text}]
    assert crawls.load_progress(session)["error"] == text


def test_execute_for_keys_applies_statement_to_every_batch(session):
    urls = [f"{URL_A}/{number}" for number in range(6000)]
    url_log.write_entries(session, [UrlLogEntry(url, queued=True) for url in urls], checkpoint=1)
    session.execute_for_keys("DELETE FROM urls WHERE crawl = ? AND url IN", [])
    session.execute_for_keys("DELETE FROM urls WHERE crawl = ? AND url IN", urls[1:])
    assert url_log.load_queued_flags(session, urls) == {urls[0]: True}
