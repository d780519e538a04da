"""The user-facing message for each rejection rule, failure cause, end reason and stop reason."""

from trailhound.progress import Progress
from trailhound.web.errors import make_status_error
from trailhound.web.notices import NOTICE_MESSAGES

RULE_MESSAGES = {
    "out_of_scope": "Its host is outside the crawl's scope; frontier.allow_hosts sets that.",
    "foreign_site": (
        "A seed redirects to a page on someone else's site, so only that page's section is in scope; "
        "frontier.allow_hosts admits the whole host."
    ),
    "sign_out": "It would end the crawl's signed-in session; give it as a seed to request it.",
    "preference_switch": (
        "It would change the signed-in session's currency or language; give it as a seed to request it."
    ),
    "excluded": "It matches a pattern in frontier.exclude.",
    "not_included": "It matches no pattern in frontier.include.",
    "max_depth": "It is more links away from a seed than frontier.max_depth allows.",
    "below_threshold": "It was rated too low for every objective that was still active.",
    "seen": "It had been queued before, and a URL is crawled once.",
    "sitemap_count": "Its site already had as many sitemaps as one site may have read.",
    "sitemap_unavailable": "A sitemap kept failing, so its links are unknown. `crawl --id` retries it.",
    "sitemap_depth": "The sitemap lies under too many sitemap indexes.",
    "trap_path_depth": "Its path has more segments than frontier.traps.max_path_depth allows.",
    "trap_repeated_segment": "Its path repeats a segment more often than frontier.traps.max_repeats allows.",
    "trap_prefix_full": "Its prefix already had the URLs that frontier.traps.max_per_prefix allows.",
    "trap_no_new_text": (
        "It was held back as a possible trap, because pages like it brought nothing new and linked to more. "
        "To fetch it, continue the crawl with frontier.traps.max_stale_pages higher or null."
    ),
}
CAUSE_MESSAGES = {
    "bad_action": "The browser rejects a selector in fetch.actions.",
    "bad_encoding": "The answer's compression is corrupt, or of a kind that was not asked for.",
    "bad_pdf": "The PDF is damaged.",
    "bad_redirect": "It redirects to something that is not a web address.",
    "bad_response": "The answer is not valid HTTP, or its headers are too large.",
    "bad_url": "The URL holds a password, or cannot be requested.",
    "blocked": "The site answered with a check for bots instead of the page.",
    "connection": "The connection was refused or dropped.",
    "duplicate": "It is the same page as another URL, and a page gives its records once.",
    "error_page": "It has status 200, but is the site's error page.",
    "ends_session": "Requesting it ends the session of fetch.login; add it to frontier.exclude.",
    "forbidden_to_user": "It asks for a login although the user of fetch.login is signed in.",
    "login_required": "It redirects to a sign-in page, so a login is needed; set fetch.login.",
    "session_expired": "The session of fetch.login kept expiring; lower fetch.per_host.",
    "parked_domain": "The seed redirects to a parked domain's page; give that page as a seed to read it.",
    "sign_in_page": "It is a sign-in page, which gives no records; give it as a seed to read it.",
    "dns": "The host name did not resolve.",
    "host_down": "Its host stayed out of reach, so the page was given up without a request.",
    "internal_error": "A fault in Trailhound kept the page from being read.",
    "invalid_json": "The body is declared as JSON, but is not valid JSON.",
    "json_error": "It has status 200, but its JSON reports an error. `crawl --id` retries it.",
    "locked_pdf": "The PDF needs a password.",
    "long_pdf": "The PDF is too long to read.",
    "needs_rendering": "The page is empty without its scripts; set fetch.render to 'auto'.",
    "not_a_sitemap": "The sitemap's URL holds something else.",
    "private_address": "Its address is not public, and TRAILHOUND_ALLOW_PRIVATE does not allow it.",
    "proxy": "The proxy could not be reached, or refused the request.",
    "render_failed": "The browser crashed on the page.",
    "render_incomplete": (
        "The page stayed empty or partly loaded; `trailhound explain` names any request that failed."
    ),
    "render_private_address": (
        "The page needs a script or data from an address that is not public, "
        "and TRAILHOUND_ALLOW_PRIVATE does not allow it."
    ),
    "render_robots": "The page needs a script or data that a robots.txt forbids; fetch.robots sets that.",
    "render_limit": "The page's scripts asked for too much.",
    "render_timeout": "The page's scripts did not finish within fetch.timeout.",
    "robots": "The site's robots.txt forbids this URL.",
    "robots_unavailable": "The site's robots.txt could not be read, so the page was not requested.",
    "scanned_pdf": "The PDF holds pictures but no text.",
    "sitemap_too_long": "A sitemap is too long: at most its first 50,000 URLs were taken.",
    "timeout": "No whole answer came within fetch.timeout.",
    "tls": "No secure connection could be made: the certificate or the handshake was bad.",
    "too_deep": "The page's tags or JSON values are nested too deeply to read.",
    "too_large": "The body is past the size limit.",
    "too_many_redirects": "Its redirects go on too long, or run in a circle.",
    "too_slow": "The body came as a trickle.",
    "truncated": "The body ended before all of it had arrived.",
    "unsupported_type": "It is not HTML, plain text or PDF, or is JSON that is neither a seed nor selected.",
    "wait_for_missing": "The element that a wait_for in fetch.actions names did not appear.",
}
END_REASON_MESSAGES = {
    "objectives": "The crawl ended because its objectives had finished.",
    "exhausted": "The crawl ended because nothing was left to fetch.",
    "max_pages": "The crawl ended at its page limit.",
    "max_seconds": "The crawl ended at its time limit.",
    "budget": "The crawl ended because its model budget was spent.",
    "user": "The crawl ended because it was told to stop.",
    "incomplete": "The crawl is incomplete: an outage lasted longer than frontier.retry.outage_timeout.",
}
STOP_REASON_LABELS = {
    "met": "Met",
    "target_items": "Reached its target of records",
    "target_pages": "Reached its target of pages",
    "stalled": "Stopped when pages brought nothing better",
}
_OPEN_STATE_MESSAGES = {
    "running": "The crawl has not ended: it is running, or was interrupted.",
    "paused": "The crawl is paused.",
    "idle": "The crawl is waiting for more seeds.",
}


def describe_slug(slug: str) -> str:
    """Return the message for `slug`: a rule that rejected a URL, or the cause of a failed or skipped page."""
    if message := RULE_MESSAGES.get(slug) or CAUSE_MESSAGES.get(slug) or NOTICE_MESSAGES.get(slug):
        return message
    prefix, _, suffix = slug.partition("_")
    if prefix == "http" and suffix.isdecimal():
        return str(make_status_error(int(suffix)))
    if prefix == "predicate":
        return f"The registered predicate {suffix!r} refused it."
    if slug == "redirect_seen":
        return "It redirects to a URL that was queued already, and a URL is crawled once."
    if prefix == "redirect":
        return f"It redirects to a URL that was refused. {describe_slug(suffix)}"
    return f"A registered layer refused it with the rule {slug!r}."


def describe_crawl_state(progress: Progress) -> str:
    """Return a sentence that says why the crawl ended, or that it is still open."""
    if progress["state"] == "failed":
        return f"The crawl failed: {progress.get('error', 'no reason was stored').rstrip('.')}."
    if progress["ended_by"] == "incomplete" and (listing_count := progress.get("unfinished_listings")):
        listings = pluralize(listing_count, "listing")
        return f"The crawl is incomplete: a next page failed in {listings}, so the later pages were not read."
    if progress["ended_by"] == "exhausted" and progress["pages"]["queued"]:
        return "The crawl ended because no active objective needed the pages that are still queued."
    if progress["ended_by"] == "exhausted" and progress.get("deferred_pages"):
        return "The crawl ended with an empty queue, but some pages failed."
    return _OPEN_STATE_MESSAGES.get(progress["state"]) or END_REASON_MESSAGES[str(progress["ended_by"])]


def pluralize(count: int, noun: str) -> str:
    """Return `count` and `noun`, such as "1 page" or "1,200 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def truncate_text(text: str, max_length: int) -> str:
    """Return `text` cut to `max_length` characters, ending in an ellipsis if it was cut."""
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"
