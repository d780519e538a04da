"""Learns selectors from a model's records, and uses them in place of the model where they apply.

All state is in the stored `TemplateState`, which changes only in transactions. Each step may be repeated.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from trailhound.extraction.induction.samples import PageSample, RecordData
from trailhound.extraction.replay.fingerprints import are_similar, compute_page_fingerprint
from trailhound.extraction.replay.template_state import LearnedTemplate, TemplateState
from trailhound.extraction.replay.verification import (
    ReplayResult,
    VerifiedSelectors,
    learn_verified_selectors,
    replay_selectors,
)
from trailhound.models.generative import BudgetExhaustedError, ModelError
from trailhound.pipeline.detected_templates import can_detect_records, is_detected, learn_detected_selectors
from trailhound.pipeline.storage import CrawlStorage
from trailhound.records.types import ExtractedRecord
from trailhound.spec import Objective, Selectors
from trailhound.store import learned_selectors, model_cache
from trailhound.store.crawls import to_json_text
from trailhound.store.record_writer import PageRecords
from trailhound.store.session import Session
from trailhound.web.html.page import Page

_SAMPLE_TIMEOUT_SECONDS = 10.0
"""How long a page waits for model calls on similar pages, whose records may complete the samples."""
_DETECTED_CHECK_INTERVAL_PAGES = 3

type RelevanceCheck = Callable[[Objective, list[RecordData]], Awaitable[bool]]
"""Returns whether an objective's goal accepts every record that is like the given ones."""


class ReplayCoordinator:
    """What one worker's replayers share. Its locks only save model calls; correctness does not need them."""

    def __init__(
        self,
        accepts_all_records: RelevanceCheck,
        storage: CrawlStorage,
        *,
        keeps_routes: bool,
        is_local: bool,
    ) -> None:
        self.accepts_all_records = accepts_all_records
        self.storage = storage
        self.keeps_routes = keeps_routes
        self.is_local = is_local
        """Whether the model is the local one, and not a generative one."""
        self.locks: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        """By objective and site."""
        self.model_calls: dict[tuple[str, str], dict[asyncio.Future[None], set[int]]] = defaultdict(dict)
        """By objective and site, each call in flight with its page's fingerprint."""


def load_template_state(session: Session, objective_name: str, site: str) -> TemplateState:
    text = learned_selectors.load_template_state(session, objective_name, site)
    return msgspec.json.decode(text or "{}", type=TemplateState)


@contextmanager
def update_template_state(session: Session, objective_name: str, site: str) -> Iterator[TemplateState]:
    """Yield the stored state, and save it afterwards."""
    yield (state := load_template_state(session, objective_name, site))
    learned_selectors.save_template_state(session, objective_name, site, to_json_text(state))


def load_trusted_templates(
    session: Session, objective_name: str, site: str
) -> tuple[TemplateState, list[tuple[LearnedTemplate, Selectors]]]:
    """Return the stored state, and each of its trusted templates with its selectors."""
    state = load_template_state(session, objective_name, site)
    return state, [
        (template, selectors)
        for template in state.templates
        if template.is_trusted
        and (selectors := learned_selectors.load_selectors(session, objective_name, template.name))
    ]


def add_sample(
    session: Session,
    state: TemplateState,
    objective_name: str,
    *,
    url: str,
    fingerprint: set[int],
    records: list[RecordData],
) -> None:
    """Keep a model's `records` for the page at `url` to learn from, unless `state` can learn no more."""
    if state.can_learn(fingerprint):
        state.add_unmatched_page(url, fingerprint, bool(records))
        model_cache.save_responses(session, {_make_sample_key(objective_name, url): to_json_text(records)})


def _make_sample_key(objective_name: str, url: str) -> str:
    return model_cache.make_cache_key("sample", objective_name, url)


class SelectorReplayer:
    """For one page.

    Call `replay_selectors`. If it returns None, call the model and then `check_selectors`, both inside
    `track_model_call`.
    """

    def __init__(self, coordinator: ReplayCoordinator, objective: Objective, site: str, page: Page) -> None:
        self._coordinator = coordinator
        self._storage = coordinator.storage
        self._objective = objective
        self._site = site
        self._page = page
        self._model_calls = coordinator.model_calls[objective.name, site]
        self._fingerprint: set[int] = set()
        self._replays: dict[str, ReplayResult] = {}
        """By template name, for the templates that match the page."""

    async def replay_selectors(self) -> list[ExtractedRecord] | None:
        """Return the page's records from learned selectors, or None if the model must extract it."""
        self._fingerprint = await asyncio.to_thread(compute_page_fingerprint, self._page)
        async with self._coordinator.locks[self._objective.name, self._site]:
            name, state = await self._find_template()
            if name is None and (
                await self._learn_detected_template(state) or await self._learn_template(state)
            ):
                name, _ = await self._find_template()
        # Only the local model can tell whether equal records are one item that is shown twice.
        if name is None or (self._coordinator.is_local and self._replays[name].has_equal_records):
            return None
        url = self._page.url
        may_replay = await self._update_state(lambda _, state: state.get_template(name).claim_replay(url))
        return self._replays[name].records if may_replay else None

    @contextmanager
    def track_model_call(self) -> Iterator[None]:
        """Let similar pages wait for the model call that is made inside this context."""
        finished = asyncio.get_running_loop().create_future()
        self._model_calls[finished] = self._fingerprint
        try:
            yield
        finally:
            del self._model_calls[finished]
            finished.set_result(None)

    async def check_selectors(self, model_records: PageRecords) -> list[str]:
        """Compare the selectors with `model_records`. Return the URLs whose records are disproved."""
        url, records = self._page.url, [record.data for record in model_records.records]
        await self._find_template()  # Selectors may have been learned during the model call.

        def compare_records(session: Session, state: TemplateState) -> list[str]:
            # If records were refused, the page's true records are unknown.
            if not model_records.rejected_count:
                agreements = [
                    state.get_template(name).check_against_model(url, replay, records)
                    for name, replay in self._replays.items()
                ]
                if not any(agreements):
                    name = self._objective.name
                    add_sample(session, state, name, url=url, fingerprint=self._fingerprint, records=records)
            disproved = [t for t in state.templates if not t.is_trusted and t.check_url == url]
            for template in disproved:
                learned_selectors.delete_selectors(session, self._objective.name, template.name)
            return [
                other_url
                for template in disproved
                for other_url in template.replayed_urls
                if other_url != url
            ]

        return await self._update_state(compare_records)

    async def _find_template(self) -> tuple[str | None, TemplateState]:
        """Return the name of the first trusted template that fully covers the page, and the stored state."""
        state, trusted = await self._storage.read(
            lambda session: load_trusted_templates(session, self._objective.name, self._site)
        )
        for template, selectors in trusted:
            replay = self._replays.get(template.name)
            if replay is None:
                replay = await asyncio.to_thread(replay_selectors, self._objective, selectors, self._page)
            if replay:
                self._replays[template.name] = replay
                if template.covers_replay(replay) and (
                    not template.needs_detection
                    or await asyncio.to_thread(is_detected, self._objective, self._page, replay)
                ):
                    return template.name, state
        return None, state

    async def _learn_detected_template(self, state: TemplateState) -> bool:
        """Learn a list on which a generative model and detection agree. Return whether it is trusted."""
        if (
            self._coordinator.is_local
            or not can_detect_records()
            or not state.begin_comparison(self._fingerprint)
        ):
            return False
        url = await self._update_state(lambda _, state: state.begin_comparison(self._fingerprint))
        samples = await self._load_samples([url] if url else [])
        if not samples:
            return False
        verified = await asyncio.to_thread(learn_detected_selectors, self._objective, samples[0], self._page)
        return verified is not None and await self._add_template(verified, samples, needs_detection=True)

    async def _learn_template(self, state: TemplateState) -> bool:
        """Learn selectors if there are enough similar pages. Return whether a trusted template was added."""
        similar_calls = [
            call
            for call, fingerprint in self._model_calls.items()
            if are_similar(fingerprint, self._fingerprint)
        ]
        readiness = state.get_readiness(self._fingerprint, len(similar_calls))
        if readiness == "later":
            return False
        if readiness == "soon":
            await asyncio.wait(similar_calls, timeout=_SAMPLE_TIMEOUT_SECONDS)
        sample_urls = await self._update_state(lambda _, state: state.begin_attempt(self._fingerprint))
        samples = await self._load_samples(sample_urls)
        verified = (
            await asyncio.to_thread(learn_verified_selectors, self._objective, samples) if samples else None
        )
        return verified is not None and await self._add_template(verified, samples, needs_detection=False)

    async def _add_template(
        self, verified: VerifiedSelectors, samples: list[PageSample], *, needs_detection: bool
    ) -> bool:
        """Store a template with the selectors learned from `samples`. Return whether it is trusted."""
        if (is_trusted := await self._is_every_record_relevant(samples)) is None:
            return False
        urls = [page.url for page, records in samples if records]
        name = f"{'detected on' if needs_detection else 'like'} {urls[0][:300]}"
        template = LearnedTemplate(
            name,
            self._fingerprint,
            verified.features,
            urls,
            is_trusted=is_trusted,
            needs_detection=needs_detection,
        )
        if needs_detection:
            template.check_interval = template.pages_until_check = _DETECTED_CHECK_INTERVAL_PAGES

        def add_template(session: Session, state: TemplateState) -> None:
            if all(other.name != template.name for other in state.templates):
                state.add_template(template)
                if is_trusted:
                    learned_selectors.save_selectors(
                        session, self._objective.name, template.name, verified.selectors
                    )

        await self._update_state(add_template)
        return is_trusted

    async def _is_every_record_relevant(self, samples: list[PageSample]) -> bool | None:
        """Ask the model whether the goal filters records like these, which selectors cannot do.

        Returns None if the call fails. The page's own extraction will then get the same error and report it.
        """
        first_records = [records[0] for _, records in samples if records]
        with suppress(ModelError, BudgetExhaustedError):
            return await self._coordinator.accepts_all_records(self._objective, first_records)
        return None

    async def _load_samples(self, urls: list[str]) -> list[PageSample]:
        """Return each page of `urls` that the store still has, with the model's records for it."""
        keys = {url: _make_sample_key(self._objective.name, url) for url in urls}
        cached = await self._storage.read(
            lambda session: model_cache.load_responses(session, [*keys.values()])
        )
        return [
            (stored.page, msgspec.json.decode(cached[keys[url]]))
            for url in urls
            if (stored := await self._storage.load_page(url, keeps_routes=self._coordinator.keeps_routes))
        ]

    async def _update_state[T](self, update: Callable[[Session, TemplateState], T]) -> T:
        """Load the template state, call `update` on it and save it, in one transaction."""

        def run_update(session: Session) -> T:
            with update_template_state(session, self._objective.name, self._site) as state:
                return update(session, state)

        return await self._storage.write(run_update)
