"""Learns selectors from a crawl's stored records, for the sites that had too few pages to learn from."""

from collections import Counter, defaultdict
from itertools import islice
from typing import Any

from trailhound.extraction.replay.verification import learn_exact_selectors
from trailhound.spec import CrawlSpec, Objective, Selectors
from trailhound.spec.selectors import MAX_TEMPLATES
from trailhound.store import pages, record_reader
from trailhound.store.session import Session
from trailhound.store.url_history import UrlHistoryReader
from trailhound.web.html.page import parse_page

_MAX_COUNTED_RECORDS = 10_000


def learn_page_selectors(session: Session, spec: CrawlSpec, objective: Objective) -> list[Selectors]:
    """Return, for each site, selectors that give exactly the records of its page with the most records.

    A site is left out if there are no such selectors, or if the store no longer has the page.
    """
    if objective.is_text or objective.has_selectors:
        return []
    counts_by_site: dict[str, Counter[str]] = defaultdict(Counter)
    for record in islice(record_reader.iter_records(session, objective.name), _MAX_COUNTED_RECORDS):
        counts_by_site[record.site][record.url] += 1
    learned = []
    for site, counts in islice(counts_by_site.items(), MAX_TEMPLATES):
        ((url, _),) = counts.most_common(1)
        if (body := pages.load_body(session, url)) is None:
            continue
        page = parse_page(url, body.content, body.content_type, keeps_routes=spec.fetch.render != "never")
        samples = [(page, _load_page_records(session, objective, url))]
        if verified := learn_exact_selectors(objective, samples, samples):
            only_site = site if len(counts_by_site) > 1 else None
            learned.append(verified.selectors.model_copy(update={"site": only_site}))
    return learned


def _load_page_records(session: Session, objective: Objective, url: str) -> list[Any]:
    summaries = UrlHistoryReader(session).load_record_summaries(url, max_samples=_MAX_COUNTED_RECORDS)
    return [data for summary in summaries if summary.objective == objective.name for data in summary.samples]
