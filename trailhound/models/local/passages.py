"""Splits a page into passages at the boundaries of its sections, blocks and sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from trailhound.web.html.types import Block
from trailhound.web.html.visible_text import collapse_whitespace

# Lengths are in characters. A passage with a single topic ranks best, so the target is short.
_TARGET_BODY_LENGTH = 350
_MAX_PROSE_LENGTH = 700
_MAX_BODY_LENGTH = 900
_MAX_COMBINED_ROWS_LENGTH = 200
_MAX_HEADING_LENGTH = 140
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CELL_SEPARATOR = re.compile(r"[;:,] | \| ")


class Passage(Struct, frozen=True):
    """The unit of text that the local model scores."""

    heading: str
    """The nearest two headings above it."""
    body: str
    """Consecutive blocks of one section, one per line."""
    subject: str = ""
    """If it starts with a table row or a definition, that row or the defined term. Empty for prose."""
    in_main: bool = True
    """False if it is all boilerplate."""
    is_menu: bool = False
    """Whether it is boilerplate that has only links."""

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}" if self.heading else self.body

    def build_quote(self, page_text: str) -> str:
        """Return the parts of the body that appear verbatim in `page_text`, one per line.

        A row or definition is assembled from several elements, so its cells are quoted separately.
        """
        lines = filter(None, map(collapse_whitespace, self.body.split("\n")))
        excerpts = (
            excerpt
            for line in lines
            for excerpt in ([line] if line in page_text else _CELL_SEPARATOR.split(line))
        )
        return "\n".join(excerpt for excerpt in excerpts if excerpt and excerpt in page_text)


def split_passages(blocks: Iterable[Block], title: str) -> list[Passage]:
    """Return the distinct passages in page order. `title` is the heading of text above the first heading."""
    content_blocks = (block for block in blocks if block.kind != "heading" and block.text.strip())
    passages: list[Passage] = []
    for headings, group in groupby(content_blocks, key=lambda block: block.headings):
        section = list(group)
        # Boilerplate has no title, so that its passages are equal on all of a site's pages.
        for in_main, is_menu in ((True, False), (False, False), (False, True)):
            heading = _join_headings(headings[-2:] or (title if in_main else "",))
            texts = _split_section(
                block
                for block in section
                if block.in_main is in_main and (in_main or block.is_link is is_menu)
            )
            passages += [
                Passage(heading, body, subject, in_main=in_main, is_menu=is_menu)
                for body, subject in texts
                if body
            ]
    return list(dict.fromkeys(passages))


def _join_headings(headings: Iterable[str]) -> str:
    return " › ".join(heading[:_MAX_HEADING_LENGTH] for heading in headings)


def _split_section(section: Iterable[Block]) -> Iterator[tuple[str, str]]:
    """Yield the body and the subject of each passage of `section`."""
    body = subject = ""
    for block in section:
        for fragment in filter(str.strip, _split_long_text(block.text)):
            if body and not _can_append(body, fragment, block):
                yield body, subject
                body = ""
            if body:
                body = f"{body}\n{fragment}"
            else:
                body, subject = fragment, _get_subject(block)
    yield body, subject


def _get_subject(block: Block) -> str:
    if block.kind == "definition":
        return block.text.partition(": ")[0]
    return block.text if block.kind == "row" else ""


def _can_append(body: str, fragment: str, block: Block) -> bool:
    """Return whether `fragment`, which is part of `block`, belongs in the same passage as `body`.

    Code, and text after a colon, depend on the preceding text, so they have the highest limit.
    """
    length = len(body) + len(fragment)
    if block.kind == "code" or body.endswith((":", "：")):
        return length <= _MAX_BODY_LENGTH
    if block.kind in ("definition", "row"):
        return length < _MAX_COMBINED_ROWS_LENGTH
    return len(body) < _TARGET_BODY_LENGTH and length < _MAX_PROSE_LENGTH


def _split_long_text(text: str) -> Iterator[str]:
    """Yield fragments of at most _MAX_PROSE_LENGTH, split between sentences or else between words."""
    start = 0
    while len(text) > (limit := start + _MAX_PROSE_LENGTH):
        ends = [match.end() for match in SENTENCE_END.finditer(text, start + _TARGET_BODY_LENGTH // 2, limit)]
        end = ends[-1] if ends else (text.rfind(" ", start + _TARGET_BODY_LENGTH, limit) + 1 or limit)
        yield text[start:end].rstrip()
        start = end
    yield text[start:]
