"""A Scrapy spider that extracts the main text of each URL in a file, with no robots.txt handling or cookies.

Usage: python scrapy_text_spider.py OUT.jsonl CONCURRENCY resiliparse|trafilatura SEEDS.txt
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import scrapy
from scrapy.crawler import CrawlerProcess

output_path, concurrency, library_name, seeds_path = sys.argv[1:]


def load_extractor() -> Callable[[str], str | None]:
    """Import only the library `library_name`, and return its function from HTML to main text."""
    if library_name == "resiliparse":
        from resiliparse.extract.html2text import extract_plain_text

        return partial(extract_plain_text, main_content=True, alt_texts=False)
    import trafilatura

    return partial(trafilatura.extract, output_format="markdown", include_links=True)


extract_text = load_extractor()


class MainTextSpider(scrapy.Spider):
    name = "main_text"
    start_urls = Path(seeds_path).read_text().splitlines()

    def parse(self, response: Any, **_: Any) -> Iterator[Any]:
        yield {"url": response.url, "text": extract_text(response.text)}


settings = {
    "CONCURRENT_REQUESTS": int(concurrency),
    "CONCURRENT_REQUESTS_PER_DOMAIN": int(concurrency),
    "DOWNLOAD_DELAY": 0,
    "COOKIES_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "ERROR",
    "FEEDS": {output_path: {"format": "jsonlines", "overwrite": True}},
}
process = CrawlerProcess(settings)
process.crawl(MainTextSpider)
process.start()
