"""Explains which pages of a crawl a question cannot search, and what would keep their text."""

from trailhound.progress import Progress
from trailhound.spec import CrawlSpec

_KEEP_ALL_TEXT = "A crawl without a goal (trailhound crawl URL) keeps every page's text until it is deleted."


def describe_no_text(crawl_id: str, spec: CrawlSpec, *, fetched_count: int, stored_count: int) -> str:
    """Return the error message for a crawl without readable text. `stored_count` includes unreadable text."""
    if not fetched_count and not stored_count:
        return f"the crawl {crawl_id!r} has fetched no page, so it has no text; see `trailhound status`"
    cause = "They are not HTML, plain text or PDF." if stored_count else _describe_cause(spec, has_text=False)
    return f"the crawl {crawl_id!r} kept no text of its {fetched_count:,} fetched pages. {cause}"


def describe_gaps(
    spec: CrawlSpec, progress: Progress, *, fetched_count: int, missing_count: int
) -> list[str]:
    """Return a warning for the fetched pages that have no text, and one for the pages not yet fetched."""
    warnings = []
    if missing_count:
        warnings.append(
            f"The crawl kept no readable text of {missing_count:,} of its {fetched_count:,} fetched pages. "
            + _describe_cause(spec, has_text=True)
        )
    if queued_count := progress["pages"]["queued"]:
        warnings.append(f"The crawl has not fetched {queued_count:,} of the URLs that it queued.")
    return warnings


def _describe_cause(spec: CrawlSpec, *, has_text: bool) -> str:
    if not spec.objectives:
        return "A page has no text if its handler's input has expired, or if it is not HTML, text or PDF."
    if all(objective.has_selectors for objective in spec.objectives):
        return f"Its objectives use selectors or examples, which store only records. {_KEEP_ALL_TEXT}"
    retention = (
        "A crawl with a goal keeps text for TRAILHOUND_KEEP_PAGES_DAYS (default 7) days after it finishes; "
        "set that higher and crawl again under a new id."
    )
    if has_text:
        retention = f"Text is stored only while an objective that needs a model is active. {retention}"
    return f"{retention} {_KEEP_ALL_TEXT}"
