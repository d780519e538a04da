"""What the search index holds for one page: terms to search, and content to rank without parsing again."""

from collections import defaultdict
from collections.abc import Collection
from compression import zstd
from itertools import chain, groupby

import msgspec
import numpy as np
from msgspec import Struct

from trailhound.models.local.embedder import TextEmbedder
from trailhound.models.local.passages import split_passages
from trailhound.web.html.page import Page
from trailhound.web.html.parser import parse_document
from trailhound.web.html.types import Block

TOKEN_DTYPE = np.dtype("<u4")
FLOAT_DTYPE = np.dtype("<f2")
_MAX_TITLE_CHARS = 150
_NEIGHBOR_COUNT = 1
_MATCH_CHARS = 60
_MIN_SPLIT_BLOCK_CHARS = 300
"""A shorter block is never split between passages."""
_LINK_LIST_WEIGHT = 0.6
"""A table of contents matches a question without answering it."""
_BOILERPLATE_WEIGHT = 0.8


class PageTerms(Struct, array_like=True):
    """A page's passages as arrays, in the order of `PageContent.passages`."""

    token_ids: bytes
    """The distinct token ids of each passage, concatenated."""
    token_counts: bytes
    """The number of `token_ids` of each passage."""
    weights: bytes
    """The factor of each passage's lexical score."""
    title_vector: bytes


class PageContent(Struct, array_like=True):
    """A page's text, as the passage ranker reads it."""

    title: str
    text: str
    sections: list[list[Block]]
    passages: list[tuple[int, str]]
    """The index in `sections` and the text of each passage, except menus."""

    def encode(self) -> bytes:
        return zstd.compress(msgspec.msgpack.encode(self))

    @classmethod
    def decode(cls, data: bytes) -> PageContent:
        return msgspec.msgpack.decode(zstd.decompress(data), type=cls)

    def build_excerpt(self, url: str, passage_indexes: Collection[int]) -> Page:
        """Return a `Page` with only the blocks of `passage_indexes` and of their neighbors in a section.

        It has the title and the text of the whole page, and an empty tree.
        """
        texts_by_section = defaultdict[int, list[str]](list)
        for index in sorted(passage_indexes):
            section_index = self.passages[index][0]
            neighbors = self.passages[max(0, index - _NEIGHBOR_COUNT) : index + _NEIGHBOR_COUNT + 1]
            texts_by_section[section_index] += [
                text for section, text in neighbors if section == section_index
            ]
        page = Page(url, parse_document(url, b"", "text/html"), keeps_routes=False)
        page.title, page.text = self.title, self.text
        page.all_blocks = [
            block
            for section_index, texts in texts_by_section.items()
            for block in _select_blocks(self.sections[section_index], texts)
        ]
        return page


def _select_blocks(section: list[Block], passage_texts: list[str]) -> list[Block]:
    """Return the blocks of `section` that are in one of `passage_texts`, or were split into one."""
    texts = [f"\n{text}\n" for text in passage_texts]
    endings = [text[-_MATCH_CHARS:].rpartition("\n")[2].strip() or text for text in passage_texts]
    return [
        block
        for block in section
        if any(f"\n{block.text}\n" in text for text in texts)
        or (len(block.text) > _MIN_SPLIT_BLOCK_CHARS and _has_fragment(block, texts, endings))
    ]


def _has_fragment(block: Block, texts: list[str], endings: list[str]) -> bool:
    affixes = (block.text[:_MATCH_CHARS], block.text[-_MATCH_CHARS:])
    return any(affix in text for affix in affixes for text in texts) or any(
        ending in block.text for ending in endings
    )


def index_page(page: Page, embedder: TextEmbedder) -> tuple[PageTerms, PageContent]:
    """Split `page` into passages, tokenize them, and embed its title."""
    sections = [list(blocks) for _, blocks in groupby(page.all_blocks, key=lambda block: block.headings)]
    link_texts = {block.text for block in page.all_blocks if block.is_link}
    passages: list[tuple[int, str]] = []
    weights = []
    for index, section in enumerate(sections):
        for passage in split_passages(section, page.title):
            if not passage.is_menu:
                passages.append((index, passage.text))
                weight = _LINK_LIST_WEIGHT if link_texts.issuperset(passage.body.split("\n")) else 1
                weights.append(weight if passage.in_main else weight * _BOILERPLATE_WEIGHT)
    sequences = [set(ids) for ids in embedder.tokenize_texts([text.lower() for _, text in passages])]
    title = page.title or (passages[0][1] if passages else "")
    terms = PageTerms(
        token_ids=np.fromiter(chain.from_iterable(sequences), TOKEN_DTYPE).tobytes(),
        token_counts=np.fromiter(map(len, sequences), TOKEN_DTYPE).tobytes(),
        weights=np.array(weights, FLOAT_DTYPE).tobytes(),
        title_vector=embedder.embed_texts([title[:_MAX_TITLE_CHARS]])[0].astype(FLOAT_DTYPE).tobytes(),
    )
    return terms, PageContent(page.title, page.text, sections, passages)
