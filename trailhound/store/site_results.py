"""Builds the result of each seed's site for one objective, with the reason if the site has no record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from trailhound.frontier.entry import DUPLICATE
from trailhound.frontier.host_scope import HostScope
from trailhound.progress import Progress, is_closed
from trailhound.records.types import Refusal, SiteResult
from trailhound.store import seeds
from trailhound.store.refusals import iter_results_with_refusals
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site

_HARMLESS_CAUSES = (DUPLICATE, "redirect_seen")
"""The causes of pages whose content was read under another URL."""
_MAX_LISTED_CAUSES = 3


@dataclass
class _SitePages:
    """What the store has on the pages of one site."""

    fetched_count: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    first_detail: str | None = None
    """The error message of the first page that was not read."""
    first_refusal: Refusal | None = None

    def add_cause(self, cause: str, detail: str | None) -> None:
        if not self.causes:
            self.first_detail = detail
        self.causes[cause] += 1


def load_site_results(session: Session, objective: str, progress: Progress) -> list[SiteResult]:
    """Return a result for every site, in the order of the seeds."""
    hosts = seeds.load_hosts_after(session, 0)
    pages_by_site = _load_site_pages(session, objective, _create_site_finder(hosts))
    sql = "SELECT site, COUNT(*) FROM records WHERE crawl = ? AND objective = ? AND sources > 0 GROUP BY site"
    record_counts = dict(session.execute(sql, objective))
    objective_progress = progress["objectives"].get(objective)
    progress_by_site = objective_progress.get("sites", {}) if objective_progress else {}
    results = []
    for site in dict.fromkeys([*(host.site for host in hosts), *record_counts]):
        result = SiteResult(
            objective=objective,
            site=site,
            record_count=record_counts.get(site, 0),
            page_count=pages_by_site[site].fetched_count,
            stop_reason=progress_by_site[site]["stop_reason"] if site in progress_by_site else None,
        )
        if not result.record_count:
            result.reason = " ".join(_explain_empty_site(result, pages_by_site[site], progress))
        results.append(result)
    return results


def _create_site_finder(hosts: Any) -> Callable[[str], str]:
    """Return a function from a URL to its seed's site, given the rows of `hosts`."""
    scope = HostScope(allow_hosts=None)
    for host in hosts:
        scope.add_host(get_host(f"{host.origin}/"), host.site)
    return lambda url: scope.find_site(get_host(url)) or get_site(url)


def _load_site_pages(
    session: Session, objective: str, find_site: Callable[[str], str]
) -> dict[str, _SitePages]:
    pages_by_site: dict[str, _SitePages] = defaultdict(_SitePages)
    sql = (
        "SELECT COALESCE(first_url, url), status, cause, detail FROM pages "
        "WHERE crawl = ? AND NOT is_sitemap ORDER BY number"
    )
    for url, status, cause, detail in session.execute(sql):
        if status == "fetched":
            pages_by_site[find_site(url)].fetched_count += 1
        elif cause and cause not in _HARMLESS_CAUSES:
            pages_by_site[find_site(url)].add_cause(cause, detail)
    # A seed that a rule rejected, or whose redirects the workflow ended, has its cause in the URL log only.
    sql = (
        "SELECT u.url, u.rule FROM seeds s JOIN urls u ON u.crawl = s.crawl AND u.url = s.url "
        "WHERE s.crawl = ? AND u.rule IS NOT NULL"
    )
    for url, rule in session.execute(sql):
        if not (pages := pages_by_site[find_site(url)]).causes:
            pages.add_cause(rule, detail=None)
    for url, result in iter_results_with_refusals(session, objective):
        pages = pages_by_site[find_site(url)]
        pages.first_refusal = pages.first_refusal or next(iter(result.refusals), None)
    return pages_by_site


def _explain_empty_site(result: SiteResult, pages: _SitePages, progress: Progress) -> Iterator[str]:
    """Yield sentences on why the site of `result` has no record."""
    if pages.fetched_count:
        yield f"No record found (pages read: {pages.fetched_count:,})."
        if refusal := pages.first_refusal:
            yield f"Refused {refusal.field or 'a record'}: {refusal.reason.rstrip('.')}."
        if counts := pages.causes.most_common(_MAX_LISTED_CAUSES):
            yield f"Not read: {', '.join(f'{cause} ({count:,})' for cause, count in counts)}."
    elif pages.causes:
        yield f"Not read ({next(iter(pages.causes))})."
        if pages.first_detail:
            yield pages.first_detail
    else:
        yield "No page was read."
    end_reason = progress.get("site_end_reasons", {}).get(result.site)
    if not is_closed(progress):
        yield "The crawl has not ended."
    elif result.stop_reason == "stalled":
        yield "The search ended at stall_after."
    elif end_reason not in (None, "objectives", "exhausted"):
        yield f"Pages were still queued when it ended ({end_reason})."
