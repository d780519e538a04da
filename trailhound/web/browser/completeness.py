"""Decides whether a rendered page is complete, from what it displays and from its failed requests."""

from dataclasses import dataclass

from trailhound.web import notices
from trailhound.web.auxiliary_urls import is_api_url, is_session_url
from trailhound.web.browser.request_log import LoggedRequest, RequestLog, Role
from trailhound.web.errors import FetchError
from trailhound.web.html.elements import Element
from trailhound.web.html.placeholder_pages import has_only_placeholders
from trailhound.web.html.script_regions import (
    RegionEvidence,
    find_central_region,
    find_pending_region,
    has_error_message,
    has_little_content,
)

RENDER_INCOMPLETE = "render_incomplete"
_MAX_QUOTED_URL_LENGTH = 100
_END_OF_LIST_CAUSES = ("http_404", "http_410", "http_416")
_NOTICES_BY_CAUSE = {"private_address": notices.REQUEST_PRIVATE, "robots": notices.REQUEST_ROBOTS}


@dataclass(frozen=True)
class Appearance:
    """What the displayed part of a page says about its state."""

    is_blank: bool
    has_little_content: bool
    has_error_message: bool
    evidence: RegionEvidence

    @classmethod
    def from_tree(cls, tree: Element) -> Appearance:
        is_short = has_little_content(tree)
        return cls(
            is_blank=has_only_placeholders(tree),
            has_little_content=is_short,
            has_error_message=has_error_message(tree),
            evidence=find_pending_region(tree) if is_short else find_central_region(tree),
        )

    @property
    def is_placeholder(self) -> bool:
        """Whether the page is blank, or has little but a loading indicator."""
        return self.is_blank or (self.evidence is RegionEvidence.LOADING and self.has_little_content)

    @property
    def has_gap(self) -> bool:
        """Whether content is probably missing, if there is also a reason such as a failed request."""
        if self.has_little_content:
            return self.is_blank or self.has_error_message or self.evidence > RegionEvidence.NONE
        return self.evidence >= RegionEvidence.STRONG


def find_page_error(appearance: Appearance, log: RequestLog) -> FetchError | None:
    """Return the error that makes the page incomplete, or None if it can be stored."""
    causes = [request for request in log.failures if _leaves_page_incomplete(request, appearance, log)]
    if causes:
        return _make_request_error(
            max(causes, key=lambda request: bool(request.error and request.error.retryable))
        )
    if appearance.is_placeholder:
        state = "is empty" if appearance.is_blank else "still shows a loading indicator"
        return FetchError(RENDER_INCOMPLETE, f"The page {state} after its scripts have run.")
    return None


def list_page_notices(appearance: Appearance, log: RequestLog) -> list[str]:
    """Return the notices of a page for which `find_page_error` returns None."""
    found = [notices.STILL_LOADING] if appearance.evidence is RegionEvidence.LOADING else []
    for request in log.failures:
        cause = request.error.cause if request.error else ""
        is_end_of_list = request.follows_action and cause in _END_OF_LIST_CAUSES
        if cause == "private_address" or (request.role > Role.AUXILIARY and not is_end_of_list):
            found.append(_NOTICES_BY_CAUSE.get(cause, notices.REQUEST_FAILED))
    return found


def _leaves_page_incomplete(request: LoggedRequest, appearance: Appearance, log: RequestLog) -> bool:
    if request.error is None or appearance.is_placeholder:
        # A tracker explains a blank page only if nothing else does, and only where a retry could help.
        return request.role > Role.AUXILIARY or bool(request.error and request.error.retryable)
    if request.role is Role.AUXILIARY or (
        request.follows_action and request.error.cause in _END_OF_LIST_CAUSES
    ):
        return False
    is_required_data = request.role is Role.REQUIRED and request.is_data
    if is_required_data and request.follows_action:
        return True
    is_api_call = request.is_data and is_api_url(request.url) and not is_session_url(request.url)
    if (is_required_data or is_api_call) and appearance.has_little_content and not log.has_loaded_data:
        return True
    if request.role is Role.REQUIRED and request.error.retryable:
        return True
    is_anonymous_visitor = request.role is Role.POSSIBLE and request.error.cause == "http_401"
    is_weak_gap = appearance.evidence <= RegionEvidence.WEAK and not appearance.has_error_message
    return appearance.has_gap and not (is_weak_gap and (is_anonymous_visitor or log.has_loaded_data))


def _make_request_error(request: LoggedRequest) -> FetchError:
    """Return the page's error for the failed `request`. A transient cause is kept, so the page is retried."""
    error = request.error or FetchError(RENDER_INCOMPLETE, "It failed.")
    url = request.url.partition("?")[0][:_MAX_QUOTED_URL_LENGTH]
    keeps_cause = error.retryable or error.cause in _NOTICES_BY_CAUSE
    return FetchError(
        error.cause if error.retryable else f"render_{error.cause}" if keeps_cause else RENDER_INCOMPLETE,
        f"The page needs {url}, which was not loaded: {error.format_as_clause()}",
        retryable=error.retryable,
        pause_host=error.pause_host and error.cause.startswith("http_"),
        retry_after=error.retry_after,
    )
