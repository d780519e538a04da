"""The errors raised when a URL cannot be fetched or parsed, and Retry-After parsing."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import responses

from trailhound.errors import TrailhoundError

MAX_RETRY_AFTER_SECONDS = 3600.0
_RETRYABLE_STATUSES = {408, 425, 429, *range(500, 600)} - {501, 505}


class PageError(TrailhoundError):
    """Base class of the errors that prevent one URL from being read.

    `cause` is a stable slug, such as `timeout` or `bad_pdf`, that users can look up in the docs. `message` is
    one sentence for the user, and never contains a secret.
    """

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)  # Unpickling calls the constructor with `args`.
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])

    def format_as_clause(self) -> str:
        """Return the message with its first letter in lower case, to follow a colon in a longer message."""
        message = str(self)
        return message[0].lower() + message[1:]


class UnreadableError(PageError):
    """The response body was downloaded, but cannot be parsed as a page."""


class FetchError(PageError):
    """A request failed or was skipped. The attributes tell the crawl whether and when to retry."""

    def __init__(
        self,
        cause: str,
        message: str,
        *,
        retryable: bool = False,
        skipped: bool = False,
        pause_host: bool = False,
        retry_after: float | None = None,
        host_down: bool = False,
    ) -> None:
        super().__init__(cause, message)
        self.retryable = retryable
        self.skipped = skipped
        """Whether the URL was deliberately not fetched, as opposed to a failure."""
        self.pause_host = pause_host
        """Whether all requests to the host should be paused."""
        self.retry_after = retry_after
        """The delay in seconds from the Retry-After header."""
        self.host_down = host_down
        """Whether the request for the host's robots.txt failed too."""


def make_status_error(status: int, retry_after: float | None = None) -> FetchError:
    """Return the `http_<status>` error for an HTTP error status. 429 and 503 also pause the host."""
    retryable = status in _RETRYABLE_STATUSES
    return FetchError(
        f"http_{status}",
        f"The server answered {status} {responses.get(status, '')}".rstrip() + ".",
        retryable=retryable,
        pause_host=status in (429, 503),
        retry_after=retry_after if retryable else None,
    )


def make_too_large_error(max_bytes: int) -> FetchError:
    return FetchError("too_large", f"The body is larger than the limit of {max_bytes // 2**20} MiB.")


def make_truncated_error() -> FetchError:
    return FetchError("truncated", "The response body is truncated.", retryable=True)


def parse_retry_after(value: str, server_date: str = "") -> float | None:
    """Return the delay in seconds of a Retry-After `value`, or None if it is invalid or negative.

    The delay is capped at MAX_RETRY_AFTER_SECONDS. An HTTP date is relative to `server_date` (the Date
    header) if that is valid, because the server's clock may differ from the local one.
    """
    try:
        seconds = float(value)
    except ValueError:
        if (retry_at := _parse_http_date(value)) is None:
            return None
        seconds = (retry_at - (_parse_http_date(server_date) or datetime.now(UTC))).total_seconds()
    return min(seconds, MAX_RETRY_AFTER_SECONDS) if 0 <= seconds < float("inf") else None


def _parse_http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
