"""Sentences on what a crawl left out or is waiting for. The summary, the report and MCP share them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from trailhound.progress import Progress, SiteEndReason, UndeliveredEvents, Wait, is_closed
from trailhound.report.messages import describe_slug, pluralize

_MAX_LISTED_SLUGS = 8
_MAX_LISTED_WAITS = 5
_MAX_LISTED_SITES = 5
_SITE_END_CLAUSES: dict[SiteEndReason, str] = {
    "objectives": "its objectives had finished; a changed stop condition reopens them",
    "max_pages_per_site": "it reached limits.max_pages_per_site",
    "max_pages": "the crawl reached limits.max_pages",
    "max_seconds": "the crawl reached limits.max_seconds",
    "budget": "the model budget in limits was spent",
    "user": "the crawl was stopped",
    "incomplete": "an outage timed out",
    "exhausted": "no objective needed them",
}


def describe_omissions(progress: Progress) -> list[str]:
    """Return a line for each wait, and for each reason why a page was not read or a link was not queued."""
    return [
        *describe_pending_work(progress),
        *_describe_counts("Not read", progress.get("causes", {})),
        *describe_notices(progress),
        *_describe_counts("Links not followed", progress.get("refused_links", {})),
    ]


def describe_notices(progress: Progress) -> Iterator[str]:
    """Yield a line for each reason why pages that were read may hold more."""
    return _describe_counts("Perhaps read in part", progress.get("notices", {}))


def describe_pending_work(progress: Progress) -> Iterator[str]:
    """Yield a line for each wait, and for each kind of work that a later start would do."""
    has_ended, waits = is_closed(progress), progress.get("waits", [])
    yield from (describe_wait(wait, is_closed=has_ended) for wait in waits[:_MAX_LISTED_WAITS])
    if len(waits) > _MAX_LISTED_WAITS:
        yield f"`status --json` lists {pluralize(len(waits) - _MAX_LISTED_WAITS, 'more host')} under `waits`."
    sites_by_reason: dict[SiteEndReason, list[str]] = {}
    for site, reason in progress.get("site_end_reasons", {}).items():
        sites_by_reason.setdefault(reason, []).append(site)
    if sites_by_reason.keys() != {progress["ended_by"]}:
        yield from (describe_site_end_reason(reason, sites) for reason, sites in sites_by_reason.items())
    if deferred_count := progress.get("deferred_pages"):
        yield (
            f"{pluralize(deferred_count, 'page')} failed for a reason that may be temporary. "
            "Continuing the crawl tries again."
        )
    if undelivered := progress.get("undelivered_events"):
        yield describe_undelivered_events(undelivered)
    if has_ended and progress["ended_by"] != "objectives":
        if unread_count := progress.get("unread_pages"):
            yield f"Fetched but not yet extracted: {pluralize(unread_count, 'page')}."
        if unrated_count := progress.get("unrated_links"):
            yield f"Found but not yet rated: {pluralize(unrated_count, 'link')}."


def describe_undelivered_events(undelivered: UndeliveredEvents) -> str:
    names = [f"{event['type']} {event['id']}" for event in undelivered["events"]]
    suffix = ", …" if undelivered["count"] > len(names) else ""
    return (
        f"Not delivered to notify.webhook: {pluralize(undelivered['count'], 'event')} "
        f"({', '.join(names)}{suffix}), because {undelivered['reason']}. "
        "The next check, or the next start with this crawl's --id, sends them."
    )


def describe_wait(wait: Wait, *, is_closed: bool) -> str:
    """Return why requests to a host or the model are held back and, unless `is_closed`, until when."""
    subject = wait["host"] or "The model"
    match wait["reason"]:
        case "outage":
            sentence = f"{subject} is unavailable ({wait['cause']})."
            end_phrase = "the wait ends at {} (frontier.retry.outage_timeout)"
        case "retry_after":
            sentence, end_phrase = f"{subject} asked for a pause (Retry-After).", ""
        case "delay":
            sentence = (
                f"{subject} gets one request every {wait['delay_seconds']:,g} s "
                "(Crawl-delay in its robots.txt, or fetch.delay)."
            )
            end_phrase = "its queued pages take until {}"
        case "slowed":
            return f"{subject} limited the rate, so its requests are {wait['delay_seconds']:g} s apart."
    if is_closed:
        return sentence
    suffix = f", and {end_phrase.format(_format_time(wait['ends_at']))}" if "ends_at" in wait else ""
    return f"{sentence} The next request is at {_format_time(wait['next_request_at'])}{suffix}."


def describe_site_end_reason(reason: SiteEndReason, sites: Sequence[str]) -> str:
    omitted_count = len(sites) - _MAX_LISTED_SITES
    suffix = f" and {pluralize(omitted_count, 'more site')}" if omitted_count > 0 else ""
    return f"Still queued on {', '.join(sites[:_MAX_LISTED_SITES])}{suffix}: {_SITE_END_CLAUSES[reason]}."


def _describe_counts(heading: str, counts_by_slug: Mapping[str, int]) -> Iterator[str]:
    """Yield a line with the message of each of the most frequent slugs, and one that names the others."""
    counts = Counter(counts_by_slug).most_common()
    for slug, count in counts[:_MAX_LISTED_SLUGS]:
        yield f"{heading}: {slug} ({count:,}). {describe_slug(slug)}"
    if other_counts := counts[_MAX_LISTED_SLUGS:]:
        yield f"{heading}: " + ", ".join(f"{slug} ({count:,})" for slug, count in other_counts)


def _format_time(iso_time: str) -> str:
    return iso_time.replace("T", " ").replace("+00:00", " UTC")
