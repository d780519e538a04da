"""What a worker keeps in memory for each crawl between activities. None of it is needed after a crash."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from trailhound.engine.plan import CrawlRef
from trailhound.errors import WrongStoreError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.content_history import ContentHistory
from trailhound.pipeline.cookie_store import CookieStore
from trailhound.pipeline.deduplication import UrlDeduplicator
from trailhound.pipeline.download_permits import create_download_semaphore
from trailhound.pipeline.error_signatures import ErrorSignatures
from trailhound.pipeline.link_raters import create_link_rater
from trailhound.pipeline.record_extractors import create_record_extractor
from trailhound.pipeline.services import CrawlServices
from trailhound.pipeline.storage import CrawlStorage, retry_on_store_outage
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.registry import Registry
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.store import checks, crawls, learned_selectors, seeds
from trailhound.store.database import Store
from trailhound.store.session import Session

if TYPE_CHECKING:
    from trailhound.pipeline.login_session import LoginSession

_MIN_SYNC_INTERVAL_SECONDS = 0.05
_IDLE_TIMEOUT_SECONDS = 3600


class CrawlContext:
    """Assembles the parts of one crawl. An activity's entry point gets it, and passes on the parts."""

    def __init__(self, config: CrawlConfig, storage: CrawlStorage, *, trusts_seeds: bool) -> None:
        self.config = config
        self.storage = storage
        self.url_policy = UrlPolicy(config)
        self.deduplicator = UrlDeduplicator(config)
        self.content_history = ContentHistory()
        self.download_semaphore = create_download_semaphore(config.spec.fetch.concurrency)
        self.services = CrawlServices(config)
        self.cookie_store = CookieStore(
            storage, self.services.fetcher, has_credentials=config.has_credentials
        )
        self.login = self._create_login_session()
        # A probe would exceed a page limit that the user has set.
        limits = config.spec.limits
        self.error_signatures = ErrorSignatures(may_probe=not (limits.max_pages or limits.max_pages_per_site))
        self.link_rater = create_link_rater(config, self.services, storage)
        self.record_extractor = create_record_extractor(config, self.services, storage)
        self.last_halted_lease_number = 0
        """Leases up to this number start no more requests."""
        self.example_urls: set[str] = set()
        """Pages that were fetched to learn selectors from, and whose bodies the store has."""
        self.check_settings: checks.CheckSettings | None = None
        """Set if the crawl is the scratch crawl of a check."""
        self.running_activity_count = 0
        self.last_used_at = time.monotonic()
        self._trusts_seeds = trusts_seeds
        self._last_host_number = 0
        self._synced_at = 0.0

    def load_shared_state(self, session: Session) -> None:
        """Load what any worker may have changed: the halted leases, the scope and the seeds' cookies."""
        self.cookie_store.load_seed_cookies(session)
        self.last_halted_lease_number = max(self.last_halted_lease_number, session.crawl_row.halted_through)
        for number, origin, site, is_seed in seeds.load_hosts_after(session, self._last_host_number):
            self.url_policy.scope.add_prefix(origin, site)
            if is_seed and self._trusts_seeds and not session.crawl_row.guarded:
                self.services.address_guard.allow_url(origin)
            self._last_host_number = max(self._last_host_number, number)
            self.deduplicator.reset_cache()

    async def sync_shared_state(self, *, if_stale: bool = False) -> None:
        """Call `load_shared_state`. With `if_stale`, not if that was done very recently."""
        if not if_stale or time.monotonic() > self._synced_at + _MIN_SYNC_INTERVAL_SECONDS:
            self._synced_at = time.monotonic()
            await self.storage.read(self.load_shared_state)

    def load_learned_selectors(self, session: Session) -> None:
        """Load the selectors that were learned from `examples`, and the URLs of the example pages."""
        for name, templates in learned_selectors.load_all_selectors(session).items():
            if selectors := templates.get(learned_selectors.EXAMPLES_TEMPLATE):
                extractor = SelectorExtractor(self.config.objectives[name], selectors)
                self.services.selector_extractors[name] = extractor
        self.example_urls = learned_selectors.load_example_urls(session)

    async def aclose(self) -> None:
        if self.login:
            await self.login.aclose()
        await self.services.aclose()

    def _create_login_session(self) -> LoginSession | None:
        settings = self.config.spec.fetch
        if settings.login is None:
            return None
        from trailhound.pipeline.login_session import LoginSession  # Slow to import.

        return LoginSession(settings, settings.login, fetcher=self.services.fetcher, storage=self.storage)


class CrawlContextCache:
    """The contexts of the crawls that one worker is working on."""

    def __init__(self, store: Store, registry: Registry, *, trusts_seeds: bool) -> None:
        self.store = store
        self.registry = registry
        self.trusts_seeds = trusts_seeds
        self._store_identity: str | None = None
        self._contexts: dict[CrawlRef, CrawlContext] = {}
        self._lock = asyncio.Lock()

    async def check_store(self, crawl_id: str, expected_identity: str | None) -> str:
        """Return the identity of this worker's store. Raise WrongStoreError unless it is the expected one."""
        if self._store_identity is None:
            self._store_identity = await retry_on_store_outage(lambda: self.store.identity)
        if expected_identity not in (None, self._store_identity):
            raise WrongStoreError(crawl_id)
        return self._store_identity

    async def open_storage(self, crawl: CrawlRef) -> CrawlStorage:
        """Return the storage of `crawl`, for activities that need no context."""
        await self.check_store(crawl.id, crawl.store_id)
        return CrawlStorage(self.store, crawl.id, crawl.start_number)

    async def create_context(self, spec: CrawlSpec, storage: CrawlStorage) -> CrawlContext:
        """Return a new, uncached context. Raise ConfigurationError if `spec` cannot run here."""
        # In a thread, because importing a model's library can take longer than the heartbeat timeout.
        return await asyncio.to_thread(
            lambda: CrawlContext(CrawlConfig(spec, self.registry), storage, trusts_seeds=self.trusts_seeds)
        )

    async def add_context(self, crawl: CrawlRef, context: CrawlContext) -> None:
        """Cache `context` for `crawl`, and close the contexts that are no longer used."""
        await context.storage.read(context.load_learned_selectors)
        context.check_settings = await context.storage.read(checks.get_check_settings)
        await self._close_unused_contexts(restarted_id=crawl.id)
        self._contexts[crawl] = context

    def find_context(self, crawl: CrawlRef) -> CrawlContext | None:
        return self._contexts.get(crawl)

    @asynccontextmanager
    async def use_context(self, crawl: CrawlRef) -> AsyncIterator[CrawlContext]:
        """Yield the context of `crawl`, built from its stored spec if this worker has none."""
        context = self._contexts.get(crawl) or await self._load_context(crawl)
        context.last_used_at = time.monotonic()
        context.running_activity_count += 1
        try:
            yield context
        finally:
            context.running_activity_count -= 1

    async def close_context(self, crawl: CrawlRef) -> None:
        if context := self._contexts.pop(crawl, None):
            await context.aclose()

    async def aclose(self) -> None:
        for crawl in list(self._contexts):
            await self.close_context(crawl)

    async def _load_context(self, crawl: CrawlRef) -> CrawlContext:
        async with self._lock:
            if crawl not in self._contexts:
                storage = await self.open_storage(crawl)
                spec = parse_spec(await storage.read(crawls.load_spec))
                await self.add_context(crawl, await self.create_context(spec, storage))
            return self._contexts[crawl]

    async def _close_unused_contexts(self, restarted_id: str) -> None:
        """Close idle contexts. This worker is not told when a crawl ends elsewhere or is terminated."""
        for crawl, context in list(self._contexts.items()):
            is_idle = time.monotonic() > context.last_used_at + _IDLE_TIMEOUT_SECONDS
            if not context.running_activity_count and (is_idle or crawl.id == restarted_id):
                await self.close_context(crawl)
