"""The three stages that a batch of downloads passes through: parse, process, commit."""

import asyncio
from functools import partial
from itertools import count

from trailhound.engine.jobs import FetchJob
from trailhound.frontier.entry import Entry
from trailhound.parser.page_parser import ParseResult
from trailhound.pipeline.batch_extraction import extract_batch
from trailhound.pipeline.batch_writer import BatchWriter, ProcessedBatch
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.download import Download
from trailhound.pipeline.isolated_request import fetch_auxiliary_url
from trailhound.pipeline.link_collector import LinkCollector
from trailhound.pipeline.link_prefilter import LinkPrefilter
from trailhound.pipeline.monitoring.staging import select_links
from trailhound.pipeline.page_processor import PageProcessor
from trailhound.pipeline.result_chunks import SizedChunk, drop_oversized_links
from trailhound.web.http.response import Response


class BatchRunner:
    """Runs the batches of one attempt of one lease, one at a time."""

    def __init__(self, context: CrawlContext, job: FetchJob, attempt_number: int) -> None:
        self._context = context
        self._job = job
        self._attempt_number = attempt_number
        self._batch_numbers = count()
        self._processor = PageProcessor(
            context.config,
            context.url_policy,
            context.services.selector_extractors,
            job.objectives_by_site,
            is_check=context.check_settings is not None,
        )
        self._writer = BatchWriter(
            context.config, context.deduplicator, job, attempt_number, content_history=context.content_history
        )
        self.chunks: list[SizedChunk] = []
        """The committed results of all batches so far."""

    async def take_over_lease(self) -> None:
        """Reject writes from earlier attempts, which may still be running, and load what they committed."""
        self.chunks = await self._context.storage.write(self._writer.take_over_lease)

    async def run_batch(self, downloads: list[Download]) -> None:
        """Parse, process and commit `downloads`, and append the result to `chunks`."""
        parse_results = await self._parse_batch(downloads)
        identities = [
            (download.entry, parse_results[download.index].identity)
            for download in downloads
            if download.index in parse_results
        ]
        await self._context.error_signatures.mark_error_pages(identities, self._fetch_probe)
        batch = await asyncio.to_thread(self._process_batch, downloads, parse_results)
        await self._commit_batch(batch)

    async def _parse_batch(self, downloads: list[Download]) -> dict[int, ParseResult]:
        """Parse each page once, possibly in child processes. Return the results by index in the lease."""
        context = self._context
        requests = {
            download.index: request
            for download in downloads
            if (request := self._processor.build_parse_request(download))
        }
        if not requests:
            return {}
        downloads = [download for download in downloads if download.index in requests]
        await extract_batch(context.config, context.storage, downloads, self._job.objectives_by_site)
        parsed_pages = [download.page for download in downloads]
        for download in downloads:
            download.page = None
        parsed = await context.services.parser_pool.parse(list(requests.values()), parsed_pages)
        return dict(zip(requests, parsed, strict=True))

    async def _fetch_probe(self, entry: Entry, url: str) -> Response:
        await self._context.services.fetcher.wait_for_host_delay(url)
        return await fetch_auxiliary_url(self._context, entry, url)

    def _process_batch(
        self, downloads: list[Download], parse_results: dict[int, ParseResult]
    ) -> ProcessedBatch:
        """Decide each page's status, records and links. This stage does not use the store."""
        context = self._context
        links = LinkCollector(context.config, context.url_policy, context.deduplicator)
        batch = ProcessedBatch(pages=[], links=links)
        for download in downloads:
            page = self._processor.process_page(download, parse_results.get(download.index))
            for next_page in page.next_pages:
                links.add_next_page(download.entry, next_page)
            links.add_page_links(download.entry, select_links(page, context.check_settings), page.links)
            page.urls = page.linked_urls  # The stored links tell a check that a next page is still linked.
            links.add_sitemaps(download.entry, page.sitemap_urls)
            batch.pages.append(page)
        if context.link_rater is not None:
            batch.prefilter = LinkPrefilter(context.config, context.link_rater)
            batch.prefilter.estimate_ratings(links.urls, self._job.objectives_by_site)
        return batch

    async def _commit_batch(self, batch: ProcessedBatch) -> None:
        """Write the pages, their records and the result for the workflow in one transaction."""
        name = f"lease-{self._job.number}-{self._attempt_number:04}-{next(self._batch_numbers):04}"
        chunks = await self._context.storage.write(partial(self._writer.write_batch, name, batch))
        self.chunks = drop_oversized_links(self.chunks + chunks)
        batch.links.mark_reported()
        if batch.prefilter is not None:
            self._context.deduplicator.discard_reported(batch.prefilter.deferred_sitemap_urls)
