"""A snapshot of what a crawl has stored, from which a question starts."""

from collections.abc import Collection

from trailhound.errors import InputError
from trailhound.frontier.host_scope import HostScope
from trailhound.progress import Progress
from trailhound.questions.coverage import describe_no_text
from trailhound.questions.stored_pages import list_text_sources
from trailhound.spec import CrawlSpec
from trailhound.store import crawls, fingerprints, seeds, text_index
from trailhound.store.database import Store
from trailhound.urls import get_host, get_site


class StoredText:
    """The pages of one crawl, and the sources of their text."""

    def __init__(self, store: Store, crawl_id: str, spec: CrawlSpec, progress: Progress) -> None:
        self.store = store
        self.crawl_id = crawl_id
        self.spec = spec
        self.progress = progress
        self._scope = HostScope(None)
        with crawls.open_read_session(store, crawl_id) as session:
            self.fetched_urls = set(text_index.list_fetched_urls(session))
            self.sources = list_text_sources(session, spec)
            self._preferred_urls = fingerprints.load_preferred_urls(session)
            for _, origin, site, _ in seeds.load_hosts_after(session, 0):
                self._scope.add_prefix(origin, site)

    def check_has_text(self, readable_pages: Collection[object]) -> None:
        """Raise InputError, with the cause and the remedy, if `readable_pages` is empty."""
        if not readable_pages:
            raise InputError(
                describe_no_text(
                    self.crawl_id,
                    self.spec,
                    fetched_count=len(self.fetched_urls),
                    stored_count=len(self.sources),
                )
            )

    def find_site(self, url: str) -> str:
        """Return the seed's site that `url` belongs to."""
        return self._scope.find_site(get_host(url)) or get_site(url)

    def get_preferred_url(self, url: str) -> str:
        """Return the URL that the crawl's own records give for the page at `url`."""
        return self._preferred_urls.get(url, url)
