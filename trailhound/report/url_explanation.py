"""Explains why a URL was fetched, failed, skipped, refused, is still queued or was never reached."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from trailhound.client.store_reader import StoredCrawl
from trailhound.exports.table import to_text
from trailhound.frontier.entry import to_sitemap_url
from trailhound.frontier.failures import TRANSIENT_CAUSES
from trailhound.frontier.url_filter import Candidate, UrlFilter, UrlGlobs
from trailhound.objectives.rating_queue import UNRATED_PRIORITY
from trailhound.progress import is_closed
from trailhound.report.link_paths import LinkPathStep, find_revisit_redirect_source, load_link_path
from trailhound.report.messages import describe_crawl_state, describe_slug, pluralize, truncate_text
from trailhound.report.progress_messages import describe_site_end_reason, describe_wait
from trailhound.report.refusal_messages import describe_refusal
from trailhound.report.url_suggestions import get_url_candidates, get_url_variants
from trailhound.spec.crawl import DEFAULT_TAG, LOCAL_MODEL
from trailhound.store import crawls, seeds
from trailhound.store.pages import PageRow
from trailhound.store.session import Session
from trailhound.store.url_history import PageRecordSummary, UrlHistory, UrlHistoryReader
from trailhound.urls import get_host, get_site
from trailhound.web.site_search.endpoints import SEARCH_FRAGMENTS, is_search_url

UrlOutcome = Literal["fetched", "redirected", "failed", "skipped", "refused", "queued", "never_reached"]
_HEADLINES: dict[UrlOutcome, str] = {
    "fetched": "was fetched",
    "redirected": "redirects",
    "failed": "failed",
    "skipped": "was skipped",
    "refused": "was refused",
    "queued": "is still queued",
    "never_reached": "was never reached",
}
_BOUNDARY_STEP_COUNT = 8
_MAX_SAMPLE_LENGTH = 200
_MAX_SAMPLES = 3
_MAX_LISTED_NAMES = 10
_WORKFLOW_FAILURE_CAUSES = ("too_many_redirects", *TRANSIENT_CAUSES)
"""Failure causes that the workflow decides, so they are in the URL log and not in the page's row."""


class Explanation(Struct, rename={"record_summaries": "yields"}):
    """What happened to one URL. The encoded field names are the keys of `trailhound explain --json`."""

    url: str
    """The normalized URL."""
    outcome: UrlOutcome
    reasons: list[str]
    rule: str | None = None
    """The rule or cause behind `outcome`. For `never_reached`, the rule that would reject the URL."""
    path: list[LinkPathStep] = []
    redirects: list[str] = []
    """The redirect targets, in order."""
    record_summaries: list[PageRecordSummary] = []
    """The records of the final page, for each objective."""

    def format_lines(self) -> list[str]:
        """Format the explanation as lines of text. Control characters from pages become spaces."""
        rule = f" ({self.rule})" if self.rule and self.outcome != "never_reached" else ""
        lines = [f"{self.url} {_HEADLINES[self.outcome]}{rule}.", *self.reasons]
        for heading, section_lines in (
            ("Path from the seed:", list(self._format_path())),
            ("Redirects:", [f"-> {url}" for url in self.redirects]),
            ("Records:", list(self._format_records())),
        ):
            if section_lines:
                lines += ["", heading, *(f"  {line}" for line in section_lines)]
        return [
            "".join(character if character.isprintable() else " " for character in line) for line in lines
        ]

    def _format_path(self) -> Iterator[str]:
        omitted_indexes = range(_BOUNDARY_STEP_COUNT, len(self.path) - _BOUNDARY_STEP_COUNT)
        for index, step in enumerate(self.path):
            if index not in omitted_indexes:
                prefix = f"{index + 1}. "
                yield prefix + step.url
                yield " " * len(prefix) + ", ".join(filter(None, [step.discovery_label, step.ratings_label]))
            elif index == omitted_indexes.start:
                yield f"... {pluralize(len(omitted_indexes), 'more step')}"

    def _format_records(self) -> Iterator[str]:
        for summary in self.record_summaries:
            suffix = (
                f", and {summary.rejected_count:,} that failed their checks" if summary.rejected_count else ""
            )
            yield f"{summary.objective}: {pluralize(summary.record_count, 'record')}{suffix}"
            for data in summary.samples:
                yield f"  {truncate_text(to_text(data), _MAX_SAMPLE_LENGTH)}"
            yield from (f"  {describe_refusal(refusal)}" for refusal in summary.refusals)


def explain(stored: StoredCrawl, url: str) -> Explanation:
    """Explain what happened to `url` in the crawl `stored`. `url` may omit its scheme or be a bare path."""
    with crawls.open_read_session(stored.store, stored.id) as session:
        return _UrlExplainer(stored, session).explain(url)


class _UrlExplainer:
    """Builds explanations from one read session."""

    def __init__(self, stored: StoredCrawl, session: Session) -> None:
        self._spec, self._progress = stored.load_spec(), stored.load_progress()
        self._session, self._tracer = session, UrlHistoryReader(session)

    def explain(self, user_input: str) -> Explanation:
        tracer, urls = self._tracer, get_url_candidates(user_input, self._spec)
        search_urls = [url + fragment for url in urls for fragment in SEARCH_FRAGMENTS]
        stored_urls = [*urls, *map(to_sitemap_url, urls), *search_urls]
        trace = next(filter(None, map(tracer.load_history, stored_urls)), None)
        if trace is None:
            rule = self._predict_rejection_rule(urls[0])
            reasons = list(self._explain_never_reached(urls[0], rule))
            return Explanation(url=urls[0], outcome="never_reached", reasons=reasons, rule=rule)
        outcome, rule, reasons = self._determine_outcome(trace)
        redirects = tracer.load_redirect_chain(trace.url)
        if outcome == "redirected" and redirects and (target := tracer.load_history(redirects[-1])):
            _, _, target_reasons = self._determine_outcome(target)
            reasons = [f"It leads to {target.url}, of which this is known:", *target_reasons]
        final_url = redirects[-1] if redirects else trace.url
        return Explanation(
            url=trace.display_url,
            outcome=outcome,
            reasons=reasons,
            rule=rule,
            path=load_link_path(tracer, trace.url),
            redirects=redirects,
            record_summaries=tracer.load_record_summaries(final_url, _MAX_SAMPLES),
        )

    def _determine_outcome(self, trace: UrlHistory) -> tuple[UrlOutcome, str | None, list[str]]:
        """Return the outcome of a known URL, the rule or cause behind it, and the reasons."""
        page, rule = trace.page, trace.rejection_reason
        if page and page.status == "fetched":
            return "fetched", None, [*_explain_fetch(page), self._explain_queueing(trace)]
        if page and page.cause in TRANSIENT_CAUSES and not (rule or page.visit) and self._is_waiting(trace):
            return (
                "queued",
                None,
                [f"Its last request failed. {describe_slug(page.cause)}", *self._explain_pending(trace)],
            )
        if page and page.cause:
            outcome: UrlOutcome = "failed" if page.status == "failed" else "skipped"
            return outcome, page.cause, list(self._explain_failure(page, page.cause))
        if rule and trace.was_queued:
            return "failed" if rule in _WORKFLOW_FAILURE_CAUSES else "skipped", rule, [describe_slug(rule)]
        if page:
            return "redirected", None, []
        if rule:
            return (
                "refused",
                rule,
                [describe_slug(rule), *self._describe_rule_settings(rule, trace.url, trace.depth)],
            )
        return "queued", None, [self._explain_queueing(trace), *self._explain_pending(trace)]

    def _is_waiting(self, trace: UrlHistory) -> bool:
        """Return whether the URL's host is in an outage, during which no failure is final."""
        waits = self._progress.get("waits", ())
        return any(wait["host"] == get_host(trace.url) and wait["reason"] == "outage" for wait in waits)

    def _explain_queueing(self, trace: UrlHistory) -> str:
        if source_url := find_revisit_redirect_source(self._tracer, trace):
            return f"It was queued because {source_url} redirected to it on a revisit."
        if trace.parent is None:
            return "It is a seed." if self._tracer.is_seed(trace.url) else "Its path is not stored yet."
        if (parent := self._tracer.load_history(trace.parent)) and parent.redirect_target == trace.url:
            return f"It was queued because {trace.parent} redirects to it."
        if trace.is_sitemap:
            return "It is a sitemap, read for its links."
        if is_search_url(trace.url):
            return "It searches the site for the goal, and is read for its links (fetch.site_search)."
        if trace.priority <= UNRATED_PRIORITY / 2:
            return "The model gave it no rating, so it was queued last."
        if trace.ratings:
            return f"Its rating queued it with priority {trace.priority:.0f}; higher goes first."
        return "It passed the crawl's rules, and was queued without a rating."

    def _explain_failure(self, page: PageRow, cause: str) -> Iterator[str]:
        yield (message := describe_slug(cause))
        if page.detail and page.detail != message:
            yield f"In detail: {page.detail}"
        if page.visit:
            yield f"That was on revisit {page.visit:,}, at {page.fetched_at}."
        if page.status == "failed" and not is_closed(self._progress):
            yield "The crawl has not ended, and tries again after a failure that may pass."
        elif cause in TRANSIENT_CAUSES and not page.visit:
            yield "The failure may be temporary. Continuing the crawl with `crawl --id` tries the URL again."

    def _explain_pending(self, trace: UrlHistory) -> Iterator[str]:
        if not trace.was_queued:
            yield "The crawl was cut off before it saved that, and queues it again when it meets the link."
        if limit := self._spec.limits.max_pages_per_site:
            yield f"Each site gets at most {pluralize(limit, 'page')} (limits.max_pages_per_site)."
        for wait in self._progress.get("waits", ()):
            if wait["host"] == get_host(trace.url):
                yield describe_wait(wait, is_closed=is_closed(self._progress))
        if site_reason := self._progress.get("site_end_reasons", {}).get(get_site(trace.url)):
            yield describe_site_end_reason(site_reason, [get_site(trace.url)])
        if tags := self._progress.get("paused_tags"):
            yield f"These tags are paused: {', '.join(tags)}."
        yield self._describe_crawl_state()

    def _explain_never_reached(self, url: str, rule: str | None) -> Iterator[str]:
        if self._spec.follow_mode == "none":
            yield "It is not a seed, and the crawl follows no links ('follow' is 'none')."
        elif unrated_count := self._progress.get("unrated_links"):
            unrated_links = pluralize(unrated_count, "link")
            yield f"No link to it has been decided on; {unrated_links} had yet to be rated."
        else:
            yield "The crawl has decided on no link to it, from a page or from a sitemap."
        if rule:
            yield f"A link to it would be refused ({rule}). {describe_slug(rule)}"
            yield from self._describe_rule_settings(rule, url, depth=1)
        else:
            names = ", ".join(self._spec.frontier.predicates)
            yield "The crawl's scope and patterns would admit it" + (
                f"; its predicates ({names}) would also have to." if names else "."
            )
        yield self._describe_crawl_state()
        for variant in filter(self._tracer.load_history, get_url_variants(url)):
            yield f"The crawl did meet {variant}, which counts as another URL."

    def _describe_crawl_state(self) -> str:
        queued = self._progress["pages"]["queued"]
        return describe_crawl_state(self._progress) + (
            f" Its queue holds {pluralize(queued, 'URL')}." if queued else ""
        )

    def _predict_rejection_rule(self, url: str) -> str | None:
        """Return the scope or pattern rule that would reject a link to `url` from a seed, or None."""
        # Predicates and scorers are omitted, because they are registered only on the worker.
        url_filter = UrlFilter(self._spec.frontier.model_copy(update={"predicates": [], "score": []}), {}, {})
        for host in seeds.load_hosts_after(self._session, 0):
            url_filter.host_scope.add_prefix(host.origin, host.site)
        return url_filter.get_rejection_reason(Candidate(url=url, depth=1, tag=DEFAULT_TAG))

    def _describe_rule_settings(self, rule: str, url: str, depth: int) -> Iterator[str]:
        """Yield sentences that name the spec values by which `rule` rejects `url`."""
        frontier = self._spec.frontier
        if rule in ("out_of_scope", "foreign_site"):
            hosts = frontier.allow_hosts or [
                host.origin.partition("//")[2] for host in seeds.load_hosts_after(self._session, 0)
            ]
            yield f"In scope: {_format_names(list(dict.fromkeys(hosts)))}."
        elif rule == "excluded" and (
            globs := [glob for glob in frontier.exclude if UrlGlobs([glob]).match(url)]
        ):
            yield f"The pattern: {_format_names(globs)}"
        elif rule == "not_included" and frontier.include:
            yield f"The patterns: {_format_names(frontier.include)}"
        elif rule == "max_depth":
            yield f"Its depth is {depth}, and the limit is {frontier.max_depth}."
        elif rule == "below_threshold":
            for objective in self._spec.objectives:
                if objective.threshold is not None or self._spec.model != LOCAL_MODEL:
                    yield f"The threshold of {objective.name} is {objective.relevance_threshold:g}."


def _explain_fetch(page: PageRow) -> Iterator[str]:
    yield f"It was read at {page.fetched_at}" + (f", with the title “{page.title}”." if page.title else ".")
    if page.visit:
        yield f"That was revisit {page.visit:,}, which found it {'changed' if page.changed else 'unchanged'}."


def _format_names(names: list[str]) -> str:
    """Join the first _MAX_LISTED_NAMES of `names`, and append the count of the rest."""
    text = ", ".join(names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
