"""The persisted state of one site's templates for one objective: when to learn, replay and spot-check."""

from typing import Literal

from msgspec import Struct

from trailhound.extraction.replay.fingerprints import are_similar
from trailhound.extraction.replay.verification import ReplayResult
from trailhound.spec.selectors import MAX_TEMPLATES

MIN_PAGES_TO_LEARN = 6
_MAX_SAMPLES_WITH_RECORDS = 12
_MAX_SAMPLES_WITHOUT_RECORDS = 6
_MAX_UNMATCHED_PAGES = 48
_MAX_FAILED_ATTEMPTS = 5
_MAX_COMPARED_PAGES = 2
_INITIAL_CHECK_INTERVAL_PAGES = 24
_CHECK_INTERVAL_MULTIPLIER = 3
_MAX_CHECK_INTERVAL_PAGES = 200
_MAX_PAGES_AWAITING_CHECK = 8
"""A spot check that has no result after this many more pages is reassigned to another page."""
_MAX_REPLAYED_URLS = 256
_MAX_FEATURES = 20_000


class UnmatchedPage(Struct, rename={"fingerprint": "skeleton", "has_records": "is_fruitful"}):
    """A page that the model has read and whose records no learned selectors reproduce."""

    url: str
    fingerprint: set[int]
    has_records: bool
    was_tried: bool = False
    """Whether the page has already counted towards a learning attempt."""
    was_compared: bool = False
    """Whether its records have been compared with those that the local model detects."""


class LearnedTemplate(
    Struct,
    rename={
        "fingerprint": "skeleton",
        "features": "marks",
        "sample_urls": "samples",
        "replayed_urls": "replayed",
        "check_interval": "gap",
        "pages_until_check": "until_check",
        "check_url": "checker",
    },
):
    """A template whose selectors reproduced the model's records, with its spot-check schedule."""

    name: str
    fingerprint: set[int]
    features: set[int]
    """The features of the pages on which the selectors and the model agreed."""
    sample_urls: list[str]
    """The URLs of the pages with records that the template was learned from."""
    is_trusted: bool = True
    """Once False, similar pages always go to the model."""
    replayed_urls: list[str] = []
    """The most recently replayed URLs. The model extracts them again if the template becomes untrusted."""
    check_interval: int = _INITIAL_CHECK_INTERVAL_PAGES
    pages_until_check: int = _INITIAL_CHECK_INTERVAL_PAGES
    check_url: str | None = None
    """The page being spot-checked. Once untrusted, the page whose job requeues the replayed URLs."""
    needs_detection: bool = False
    """Whether it was learned from one page, so that the local model must agree with each replay."""

    def covers_replay(self, replay: ReplayResult) -> bool:
        """Return whether every feature of `replay` has been seen on a page where the model agreed."""
        return replay.features <= self.features

    def claim_replay(self, url: str) -> bool:
        """Return True if `url` may be replayed, or False if the model must read it.

        This advances the spot-check schedule. Repeating the call for a `url` returns the same result.
        """
        if not self.is_trusted or url == self.check_url:
            return False
        if url in self.replayed_urls:
            return True
        if self.pages_until_check <= 0:
            self.check_url, self.pages_until_check = url, _MAX_PAGES_AWAITING_CHECK
            return False
        self.pages_until_check -= 1
        self.replayed_urls = [*self.replayed_urls, url][-_MAX_REPLAYED_URLS:]
        return True

    def check_against_model(self, url: str, replay: ReplayResult, records: list[dict[str, object]]) -> bool:
        """Return whether `replay` equals the model's `records` for `url`, and update the template.

        Agreement adds the page's features and, for a spot check, lengthens `check_interval`. Disagreement
        may clear `is_trusted`.
        """
        is_match = replay.has_same_records(records)
        if not self.is_trusted:
            return is_match
        if is_match:
            if len(self.features) < _MAX_FEATURES:
                self.features |= replay.features
            if url == self.check_url:
                self.check_url = None
                self.check_interval = min(
                    self.check_interval * _CHECK_INTERVAL_MULTIPLIER, _MAX_CHECK_INTERVAL_PAGES
                )
                self.pages_until_check = self.check_interval
        # A page with unseen features would not have been replayed, so a mismatch on it counts only if the
        # model filters records.
        elif self.covers_replay(replay) or _has_omitted_records(replay, records):
            self.is_trusted, self.check_url = False, url
        return is_match


def _has_omitted_records(replay: ReplayResult, model_records: list[dict[str, object]]) -> bool:
    """Return whether the model gave fewer records than `replay` has distinct records without nulls."""
    complete_records = {repr(record.data) for record in replay.records if None not in record.data.values()}
    return len(model_records) < len(complete_records)


class TemplateState(
    Struct, rename={"templates": "patterns", "unmatched_pages": "unexplained", "failed_attempts": "failures"}
):
    """The templates learned for one site and objective, and the pages from which to learn more."""

    templates: list[LearnedTemplate] = []
    unmatched_pages: list[UnmatchedPage] = []
    failed_attempts: int = 0

    def get_template(self, name: str) -> LearnedTemplate:
        return next(template for template in self.templates if template.name == name)

    def can_learn(self, fingerprint: set[int]) -> bool:
        """Return False if a similar template is untrusted, or the attempt or template limit is reached."""
        has_untrusted_template = any(
            not template.is_trusted and are_similar(template.fingerprint, fingerprint)
            for template in self.templates
        )
        return (
            not has_untrusted_template
            and self.failed_attempts < _MAX_FAILED_ATTEMPTS
            and len(self.templates) < MAX_TEMPLATES
        )

    def add_unmatched_page(self, url: str, fingerprint: set[int], has_records: bool) -> None:
        """Add the page unless it is present, and evict an old page if over _MAX_UNMATCHED_PAGES."""
        if all(page.url != url for page in self.unmatched_pages):
            self.unmatched_pages = [*self.unmatched_pages, UnmatchedPage(url, fingerprint, has_records)]
        if len(self.unmatched_pages) > _MAX_UNMATCHED_PAGES:
            # Most pages of most crawls have no records, and must not evict the few that do.
            empty_pages = [page for page in self.unmatched_pages if not page.has_records]
            evictable = empty_pages if 2 * len(empty_pages) > _MAX_UNMATCHED_PAGES else self.unmatched_pages
            self.unmatched_pages.remove(evictable[0])

    def get_readiness(
        self, fingerprint: set[int], in_flight_count: int = 0
    ) -> Literal["now", "soon", "later"]:
        """Return when there will be enough pages similar to `fingerprint` to learn from.

        "soon" means that the `in_flight_count` similar pages that the model is reading will probably
        suffice. Each failed attempt doubles the number of pages required.
        """
        if not self.can_learn(fingerprint):
            return "later"
        similar_pages = self._find_similar_pages(fingerprint)
        pages_with_records = [page for page in similar_pages if page.has_records]
        tried_count = sum(1 for page in pages_with_records if page.was_tried)
        missing_count = max(MIN_PAGES_TO_LEARN, tried_count) - (len(pages_with_records) - tried_count)
        if missing_count <= 0:
            return "now"
        usually_has_records = 2 * len(pages_with_records) > len(similar_pages)
        return "soon" if missing_count <= in_flight_count and usually_has_records else "later"

    def begin_attempt(self, fingerprint: set[int]) -> list[str]:
        """Start a learning attempt and return the URLs to learn from, or [] if no attempt is due.

        The attempt counts as failed until `add_template` is called.
        """
        if self.get_readiness(fingerprint) != "now":
            return []
        self.failed_attempts += 1
        similar_pages = self._find_similar_pages(fingerprint)
        for page in similar_pages:
            page.was_tried = True
        with_records = [page.url for page in similar_pages if page.has_records]
        without_records = [page.url for page in similar_pages if not page.has_records]
        return with_records[-_MAX_SAMPLES_WITH_RECORDS:] + without_records[-_MAX_SAMPLES_WITHOUT_RECORDS:]

    def begin_comparison(self, fingerprint: set[int]) -> str | None:
        """Return the URL of a similar page whose records are now to be compared with detection, or None."""
        pages = [page for page in self._find_similar_pages(fingerprint) if page.has_records]
        page = next((page for page in pages[:_MAX_COMPARED_PAGES] if not page.was_compared), None)
        if page is None or not self.can_learn(fingerprint):
            return None
        page.was_compared = True
        return page.url

    def add_template(self, template: LearnedTemplate) -> None:
        """Record a successful attempt, and remove the similar unmatched pages that have records."""
        self.templates = [*self.templates, template]
        if template.needs_detection:
            return  # It was no attempt, and the pages may still be needed for a more general template.
        self.failed_attempts -= 1
        matched_pages = [page for page in self._find_similar_pages(template.fingerprint) if page.has_records]
        self.unmatched_pages = [page for page in self.unmatched_pages if page not in matched_pages]

    def _find_similar_pages(self, fingerprint: set[int]) -> list[UnmatchedPage]:
        return [page for page in self.unmatched_pages if are_similar(page.fingerprint, fingerprint)]
