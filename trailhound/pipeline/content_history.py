"""Decides whether a page is stale: whether all of its content was on earlier pages of the crawl.

The fingerprints of earlier pages are in the store, and are read and written in the transaction that commits
a batch. So the verdicts do not depend on which process parsed a page, and they survive a crash.

A line whose numbers are new may be data, or may change on every request. Where such a line alone keeps a
chain of pages productive, one of the pages is requested twice, and the lines that differ are ignored from
then on.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from zlib import crc32

from trailhound.frontier.entry import Entry
from trailhound.store import content_hashes
from trailhound.store.session import Session
from trailhound.urls import get_host
from trailhound.web.html.duplicate_content import PageFingerprints

type Verdict = Literal["productive", "stale", "refetch"]

_GENERATION_SIZE = 250_000
"""The history has the current generation of fingerprints and the previous one."""
_MIN_REFETCH_DEPTH = 4
_MIN_NUMERIC_PAGES = 100
"""No page of a host is requested twice until this many were productive only by their numbers."""
_MAX_VOLATILE_LINES = 4
"""A page with more new numeric lines than this is taken to have data, and is not requested twice."""


class PageEvidence(NamedTuple):
    """What `ContentHistory` needs to know of one fetched page."""

    entry: Entry
    fingerprints: PageFingerprints
    may_be_trap: bool
    """Whether the page was reached by a suspect link, or links to unseen URLs of its own pattern."""


class ContentHistory:
    """A worker's copy of one crawl's fingerprint log. Use it only in a write transaction."""

    def __init__(self, generation_size: int = _GENERATION_SIZE) -> None:
        self._generation_size = generation_size
        self._generation = 0
        self._end_index = 0
        self._current: set[int] = set()
        self._previous: set[int] = set()

    def judge_pages(self, session: Session, pages: Sequence[PageEvidence]) -> list[Verdict]:
        """Return the verdict on each of `pages`, and append their new fingerprints to the log.

        The copy takes those from the log at the next call, so a rollback leaves no trace in it.
        """
        if not pages:
            return []
        self._load_new_rows(session)
        judge = _BatchJudge(self._current, self._previous)
        verdicts = list(map(judge.judge_page, pages))
        if judge.added:
            content_hashes.append_hashes(session, self._end_index, judge.added)
        return verdicts

    def _load_new_rows(self, session: Session) -> None:
        for start_index, hashes in content_hashes.iter_hashes(session, self._end_index):
            if (generation := start_index // self._generation_size) != self._generation:
                self._previous = self._current if generation == self._generation + 1 else set()
                self._current, self._generation = set(), generation
                content_hashes.delete_hashes_before(session, (generation - 1) * self._generation_size)
            self._current.update(hashes)
            self._end_index = start_index + len(hashes)


class _BatchJudge:
    """Judges the pages of one batch in order. `added` collects the hashes that the history lacks.

    Besides the hashes of content, the history has *markers*: hashes that record a fact about a URL or a
    template.
    """

    def __init__(self, current: set[int], previous: set[int]) -> None:
        self._current = current
        self._previous = previous
        self.added: set[int] = set()

    def judge_page(self, page: PageEvidence) -> Verdict:
        entry, all_lines = page.entry, page.fingerprints.numeric_lines
        host = get_host(entry.url)
        if all_lines and self._contains(_make_marker("refetched", entry.url)):
            self._add_hashes(
                _make_marker("volatile", host, template)
                for template, line in all_lines
                if not self._contains(_make_marker("first response", entry.url, line))
            )
        volatile_templates = {
            template
            for template in {template for template, _ in all_lines}
            if self._contains(_make_marker("volatile", host, template))
        }
        lines = [(template, line) for template, line in all_lines if template not in volatile_templates]
        line_hashes = [line for _, line in lines]
        # Small numbers soon repeat, while their combination on a page does not. On a variant, a new
        # combination is only another selection of known items.
        if len(lines) > 1 and not entry.is_variant:
            line_hashes.append(_make_marker("combination", sum(line_hashes)))
        new_texts, new_lines = self._find_new(page.fingerprints.texts), self._find_new(line_hashes)
        is_suspect = new_lines and not new_texts and self._count_numeric_page(host) and page.may_be_trap
        if is_suspect and self._start_refetch(page, lines, new_lines):
            return "refetch"
        # A page that is fetched again after a crash must get the verdict that it had before.
        productive_marker = _make_marker("productive", entry.url)
        if not (new_texts or new_lines or self._contains(productive_marker)):
            return "stale"
        self.added.update(new_texts, new_lines, self._find_new([productive_marker]))
        return "productive"

    def _count_numeric_page(self, host: str) -> bool:
        """Count a page that is new only by its numbers, and return whether `host` had _MIN_NUMERIC_PAGES."""

        def is_uncounted(index: int) -> bool:
            return not self._contains(_make_marker("numeric page", host, index))

        if not is_uncounted(_MIN_NUMERIC_PAGES - 1):
            return True
        index = bisect_left(range(_MIN_NUMERIC_PAGES), True, key=is_uncounted)
        self._add_hashes([_make_marker("numeric page", host, index)])
        return False

    def _start_refetch(self, page: PageEvidence, lines: list[tuple[int, int]], new_lines: set[int]) -> bool:
        """Return whether to request the page again. If so, record the lines of this response."""
        entry = page.entry
        templates = [template for template, line in lines if line in new_lines]
        if entry.depth < _MIN_REFETCH_DEPTH or len(templates) > _MAX_VOLATILE_LINES:
            return False
        # A template is tested again at 16 times the depth, because two responses can agree by chance.
        depth_band, host = (entry.depth.bit_length() + 1) // 4, get_host(entry.url)
        markers = [
            _make_marker("tested", host, depth_band, template)
            for template in templates or [template for template, _ in lines]
        ]
        refetched_marker = _make_marker("refetched", entry.url)
        if self._contains(refetched_marker) or not self._find_new(markers):
            return False
        all_lines = page.fingerprints.numeric_lines
        self._add_hashes(_make_marker("tested", host, depth_band, template) for template, _ in all_lines)
        self._add_hashes(_make_marker("first response", entry.url, line) for _, line in all_lines)
        self._add_hashes([refetched_marker])
        return True

    def _contains(self, value: int) -> bool:
        return value in self._current or value in self._previous or value in self.added

    def _find_new(self, hashes: Iterable[int]) -> set[int]:
        return set(hashes) - self._current - self._previous - self.added

    def _add_hashes(self, hashes: Iterable[int]) -> None:
        self.added |= self._find_new(hashes)


def _make_marker(*parts: str | int) -> int:
    return crc32(repr(parts).encode(errors="replace"))
