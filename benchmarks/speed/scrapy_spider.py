"""A Scrapy spider that extracts every page's title. For speed it has no robots.txt handling, cookies,
link extractor or duplicate filter.

Usage: python scrapy_spider.py OUT.jsonl CONCURRENCY PER_HOST URL...
"""

import sys
from collections.abc import Iterator
from typing import Any

import scrapy
from scrapy.crawler import CrawlerProcess

output_path, concurrency, per_host, *seeds = sys.argv[1:]
origins = tuple({seed[: seed.index("/", 8) + 1] for seed in seeds})
seen_links = {*seeds, *(seed[seed.index("/", 8) :] for seed in seeds)}


class TitleSpider(scrapy.Spider):
    name = "titles"
    start_urls = seeds

    def parse(self, response: Any, **_: Any) -> Iterator[Any]:
        if not isinstance(response, scrapy.http.TextResponse):
            return
        root = response.selector.root
        yield {"url": response.url, "title": root.findtext(".//title")}
        for href in root.xpath("//a/@href", smart_strings=False):
            # Only a page-relative link has to be resolved before the lookup in `seen_links`.
            if href in seen_links:
                continue
            link = (
                href if href.startswith(("/", "http")) else href.partition("#")[0] and response.urljoin(href)
            )
            if link and (link := link.partition("#")[0]) not in seen_links:
                seen_links.add(link)
                if (url := response.urljoin(link)).startswith(origins):
                    yield scrapy.Request(url, dont_filter=True)


settings = {
    "CONCURRENT_REQUESTS": int(concurrency),
    "CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host),
    "DOWNLOAD_DELAY": 0,
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "ERROR",
    "FEEDS": {output_path: {"format": "jsonlines", "overwrite": True}},
}
process = CrawlerProcess(settings)
process.crawl(TitleSpider)
process.start()
