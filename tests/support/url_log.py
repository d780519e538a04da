"""Reads a crawl's URL log."""

from trailhound.store import crawls


def load_rejection_reasons(store, crawl_id):
    """Return the rejection reason of each URL that was rejected, or dropped after it was queued."""
    with crawls.open_read_session(store, crawl_id) as session:
        rows = session.execute("SELECT url, rule FROM urls WHERE crawl = ? AND rule IS NOT NULL")
        return {row.url: row.rule for row in rows}
