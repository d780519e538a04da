"""Loads labelled pages: a directory with gold.json and pages/ID.html.gz, or generated pages."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.main_content.generated_pages import generate_page
from benchmarks.main_content.labels import label_segments
from trailhound.web.html.main_content.candidates import drop_menus, find_title
from trailhound.web.html.main_content.features import PageFeatures
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.main_content.tokens import get_metadata_tokens
from trailhound.web.html.page import Page, UnreadableError, parse_page

GENERATED = "generated"


@dataclass
class GoldPage:
    """A page with its expected main text."""

    data_set: str
    site: str
    page_type: str
    gold_text: str
    body: bytes

    def get_fold(self, fold_count: int, salt: str) -> int:
        """Return the page's fold, which all pages of its site share."""
        return zlib.crc32(f"{self.site}{salt}".encode()) % fold_count


class Example:
    """A page's features, tokens and labels."""

    def __init__(self, gold: GoldPage, page: Page) -> None:
        segments = [segment for segment in page._unclassified_segments if segment.text]
        candidates = drop_menus(segments) or segments
        self.gold = gold
        self.outline = Outline(page.tree, candidates)
        self.features = PageFeatures(self.outline, find_title(candidates, page.title) or 0)
        self.metadata_tokens = get_metadata_tokens(page.tree)
        self.labels = label_segments([segment.text for segment in candidates], gold.gold_text)


def load_gold_pages(directory: Path) -> Iterator[GoldPage]:
    for page_id, entry in json.loads((directory / "gold.json").read_bytes()).items():
        body = gzip.decompress((directory / "pages" / f"{page_id}.html.gz").read_bytes())
        yield GoldPage(directory.name, entry["site"], entry["page_type"], entry["text"], body)


def generate_gold_pages(page_count: int) -> Iterator[GoldPage]:
    for seed in range(page_count):
        markup, content_markup = generate_page(seed)
        content = parse_body(content_markup.encode())
        assert content is not None
        yield GoldPage(GENERATED, f"{GENERATED}{seed}", GENERATED, content.text, markup.encode())


def parse_body(body: bytes) -> Page | None:
    try:
        return parse_page("http://127.0.0.1/", body, "text/html; charset=utf-8")
    except UnreadableError:
        return None


def build_examples(gold_pages: list[GoldPage]) -> list[Example]:
    """Return an example for each of `gold_pages` that has text."""
    return [Example(gold, page) for gold in gold_pages if (page := parse_body(gold.body)) and page.text]
