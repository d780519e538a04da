"""Resolves a redirect's target, and decides whether the crawl may follow it."""

from collections.abc import Sequence

from msgspec.structs import replace

from trailhound.frontier.entry import Entry, FetchStatus, to_sitemap_url
from trailhound.frontier.host_scope import OUT_OF_SCOPE
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.deduplication import UrlDeduplicator
from trailhound.pipeline.seed_scope import is_https_upgrade
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.store import pages, seeds
from trailhound.store.pages import PageRow
from trailhound.store.session import Session
from trailhound.urls import get_host, get_origin, normalize_url, resolve_request_url
from trailhound.web.session_urls import is_sign_in_url

LOGIN_REQUIRED = "login_required"
SIGN_IN_PAGE = "sign_in_page"


def resolve_redirect(
    config: CrawlConfig, url_policy: UrlPolicy, entry: Entry, location: str, *, keeps_fragment: bool = False
) -> FetchStatus:
    """Return `moved` with the target of `location`, or the reason why the redirect is not followed.

    `keeps_fragment` is for an HTTP redirect, across which a browser keeps the `#/route`.
    """
    if keeps_fragment and "#" not in location:
        location += "".join(entry.url.partition("#")[1:])
    target = normalize_url(entry.url, location, keeps_routes=config.keeps_routes)
    if target is None:
        return FetchStatus("failed", "bad_redirect", "The redirect does not lead to a web address.")
    exact_url = resolve_request_url(entry.url, location) or ""
    if exact_url.partition("#")[0] == target.partition("#")[0]:
        exact_url = ""
    site = entry.site
    if entry.is_sitemap:
        return FetchStatus(
            "moved", location=to_sitemap_url(target), location_site=site, exact_location=exact_url
        )
    if entry.depth > 0:
        site = url_policy.scope.find_site(get_host(target)) or site
    candidate = url_policy.make_candidate(target, entry.depth, entry.tag)
    if reason := url_policy.filter.get_rejection_reason(candidate, is_next_page=entry.is_next_page):
        if reason == OUT_OF_SCOPE and is_sign_in_url(target):
            return make_sign_in_status(entry, target)
        return FetchStatus("skipped", f"redirect_{reason}", f"It redirects to {target[:200]} ({reason}).")
    # The cause applies only if the frontier refuses the target, as it does when many URLs redirect there.
    cause = make_sign_in_status(entry, target).cause if is_sign_in_url(target) else ""
    return FetchStatus("moved", cause, location=target, location_site=site, exact_location=exact_url)


def commit_redirects(
    session: Session, deduplicator: UrlDeduplicator, results: Sequence[tuple[Entry, FetchStatus]]
) -> list[FetchStatus]:
    """Store the seeds' upgrades to https. Return the statuses, with redirects to seen URLs as skipped."""
    queued = deduplicator.find_queued(session, (status.location for _, status in results if status.location))
    target_rows = pages.load_pages(session, list(queued))
    statuses = []
    for entry, status in results:
        if status.status == "moved":
            target = status.location
            if entry.depth == 0 and not entry.is_sitemap and is_https_upgrade(entry.first_url, target):
                seeds.add_scope_prefix(session, get_origin(target), entry.site, is_seed=True)
            if target in queued and entry.visit == 0 and target not in (*entry.via, entry.url):
                status = _skip_seen_redirect(entry, status, target_rows.get(target))
        statuses.append(status)
    return statuses


def make_sign_in_status(entry: Entry, sign_in_url: str) -> FetchStatus:
    """Return the status of `entry`, which is, or redirects to, the sign-in page at `sign_in_url`."""
    if entry.first_url == sign_in_url or is_sign_in_url(entry.first_url):
        return FetchStatus("skipped", SIGN_IN_PAGE)
    detail = (
        f"A login is needed: it redirects to the sign-in page {sign_in_url.partition('?')[0][:200]}. "
        "Give its form and credentials in fetch.login."
    )
    return FetchStatus("skipped", LOGIN_REQUIRED, detail)


def _skip_seen_redirect(entry: Entry, status: FetchStatus, target_row: PageRow | None) -> FetchStatus:
    if target_row is None or target_row.status != "fetched":
        is_sign_in = target_row is not None and target_row.cause in (LOGIN_REQUIRED, SIGN_IN_PAGE)
        if is_sign_in or status.cause:
            return replace(make_sign_in_status(entry, status.location), location=status.location)
    detail = f"It redirects to {status.location[:200]}, seen before."
    return replace(status, status="skipped", cause="redirect_seen", detail=detail)
