"""The reasons why a page that was read again is not trusted, so that its earlier records are kept."""

from trailhound.frontier.failures import ACCESS_DENIED_CAUSES, TRANSIENT_CAUSES

OUTAGE = "outage"
MAINTENANCE = "maintenance"
SIGN_IN = "sign_in"
CHALLENGE = "challenge"
TEMPLATE_CHANGED = "template_changed"
UNEXPECTED_PAGE = "unexpected_page"
PAGES_MISSING = "pages_missing"
LINKS_MISSING = "links_missing"
LISTING_INCOMPLETE = "listing_incomplete"
UNREADABLE = "unreadable"
NOT_READ = "not_read"
UNLINKED = "unlinked"
"""Marks a page that nothing links to any more. It is no fault: its records are removed."""

DESCRIPTIONS = {
    OUTAGE: "the site did not respond, or returned a server error",
    MAINTENANCE: "a maintenance or error message was shown in place of the content",
    SIGN_IN: "a sign-in is required",
    CHALLENGE: "access was denied, or a bot challenge was shown",
    TEMPLATE_CHANGED: "the template seems to have changed, as records or a field are no longer found",
    UNEXPECTED_PAGE: "a different page was shown in place of the content",
    PAGES_MISSING: "most of the site is not found, although it is still linked",
    LINKS_MISSING: "the links to most of the site are gone, although those pages still exist",
    LISTING_INCOMPLETE: "records may have moved to or from a page of the listing that could not be read",
    UNREADABLE: "the page may no longer be fetched, or its content cannot be read",
    NOT_READ: "a limit, a stop or a model failure came first",
}
ACCEPTABLE_PROBLEMS = frozenset(
    {TEMPLATE_CHANGED, UNEXPECTED_PAGE, PAGES_MISSING, LINKS_MISSING, LISTING_INCOMPLETE}
)
"""The problems that are inferred, and that a user can declare to be real changes."""
GONE_CAUSES = ("http_404", "http_410", "error_page")
_SIGN_IN_CAUSES = ("login_required", "sign_in_page", "http_401", "forbidden_to_user", "session_expired")


def classify_failure(cause: str) -> str:
    """Return the problem of a page whose request failed or was skipped with `cause`."""
    if cause in _SIGN_IN_CAUSES:
        return SIGN_IN
    if cause in ACCESS_DENIED_CAUSES:
        return CHALLENGE
    return OUTAGE if cause in TRANSIENT_CAUSES else UNREADABLE
