"""The outermost layer, which follows redirects."""

from msgspec.structs import replace

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.layer import Layer

MAX_REDIRECTS = 20


def make_redirect_entry(entry: Entry, fetch_status: FetchStatus) -> Entry:
    """Return the entry for the target of `entry`, whose `fetch_status` is `moved`."""
    return replace(
        entry,
        url=fetch_status.location,
        site=fetch_status.location_site,
        via=(*entry.via, entry.url),
        exact_url=fetch_status.exact_location,
        begun=True,
        attempt=0,
    )


class RedirectLayer(Layer):
    """Pushes a redirect's target like any other URL, so that every rule and host limit applies to it."""

    checkpoint_key = "Redirects"

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        if fetch_status.status == "moved" and len(entry.via) >= MAX_REDIRECTS:
            detail = f"It redirects more than {MAX_REDIRECTS} times."
            fetch_status = FetchStatus("failed", cause="too_many_redirects", detail=detail)
        elif fetch_status.status == "moved":
            rejection_reason = self.push(make_redirect_entry(entry, fetch_status))
            if rejection_reason is None:
                self.inner.settle(entry, fetch_status, now)
                return None
            fetch_status = FetchStatus("skipped", cause=fetch_status.cause or f"redirect_{rejection_reason}")
        return self.inner.settle(entry, fetch_status, now)
