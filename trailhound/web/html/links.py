"""Extracts a page's visible links with their surrounding text, for link rating."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from msgspec.structs import replace

from trailhound.web.html.elements import compile_xpath
from trailhound.web.html.hrefs import HrefResolver, get_href, has_rel_next, iter_active_elements
from trailhound.web.html.segments import LINE_BREAK, TextSegment
from trailhound.web.html.types import Link
from trailhound.web.html.visible_text import Element, collapse_whitespace

_MAX_TEXT_LENGTH = 200
_MAX_PREFIX_LENGTH = 80
_NEXT_LABEL = re.compile(
    r"\W*((go to )?(the )?next( page| results| \d+)?|older( posts| entries| articles)?"
    r"|(load|show) more|more results"
    r"|weiter|nächste( seite)?|(page )?suivante?|(página )?siguiente|próxim[ao]( página)?|seguinte|avanti"
    r"|(pagina )?successiv[ao]|volgende( pagina)?|nästa( sida)?|næste|neste|seuraava|następna( strona)?|dalej"
    r"|další|sonraki|далее|впер[её]д|следующая( страница)?|次へ|次のページへ?"
    r"|下一[页頁]|다음( 페이지)?|التالي)\W*",
    re.IGNORECASE,
)
_NEXT_ARROWS = ("›", "»", "→", ">", ">>", "❯", "⟩")
_NEXT_CLASS = re.compile(r"(?<![a-z])next(?:[-_]?(?:page|link|button|btn))?(?:\s|$)", re.IGNORECASE)
_GENERIC_LABEL = re.compile(r"\W*((click |read |learn |see |view )?(here|more|details|link)|\d*)\W*", re.I)
_FALLBACK_LABEL = compile_xpath(
    "normalize-space((@aria-label | @title | @alt | .//img/@alt | .//svg/title)[normalize-space()][1])"
)


def extract_links(tree: Element, segments: list[TextSegment], resolver: HrefResolver) -> list[Link]:
    """Return one link for each URL, described by its most informative anchor.

    The targets of `<link rel=next>` are included.
    """
    links_by_url: dict[str, Link] = {}
    for link in _iter_links(segments, resolver):
        existing = links_by_url.get(link.url)
        links_by_url[link.url] = link if existing is None else _merge_links(existing, link)
    for element in iter_active_elements(tree, "link"):
        if (href := get_href(element)) and (url := resolver.resolve(href)):
            link = links_by_url.get(url) or Link(
                url, _FALLBACK_LABEL(element)[:_MAX_TEXT_LENGTH], in_main=False
            )
            links_by_url[url] = replace(link, is_next=True)
    return list(links_by_url.values())


def _merge_links(first: Link, second: Link) -> Link:
    """Return the more informative of two links to one URL, with `is_next` set if either has it."""
    return replace(max(first, second, key=_rank_link), is_next=first.is_next or second.is_next)


def _rank_link(link: Link) -> tuple[bool, bool, bool, int]:
    """Return a sort key that prefers a specific label, the main text, a description, then a longer label."""
    return not _GENERIC_LABEL.fullmatch(link.text), link.in_main, link.has_description, len(link.text)


def _iter_links(segments: list[TextSegment], resolver: HrefResolver) -> Iterator[Link]:
    """Yield a link for each visible anchor with a valid URL, in document order."""
    labels, item_texts = _collect_anchor_texts(segments), _collect_item_texts(segments)
    definitions = _collect_definitions(segments)
    headings = {True: "", False: ""}  # The latest heading, keyed by `in_main`.
    for segment in segments:
        context = segment.context
        if segment.in_main and segment.text:
            headings[False] = ""  # A sidebar's heading must not apply to the footer.
        for anchor, sentence in _iter_anchors(segment, labels):
            text, href = labels.pop(anchor), get_href(anchor)
            if href is None or (url := resolver.resolve(href)) is None:
                continue
            text = collapse_whitespace(text)[:_MAX_TEXT_LENGTH] or _FALLBACK_LABEL(anchor)[:_MAX_TEXT_LENGTH]
            surrounding_text = (
                sentence if len(sentence) > len(text) else item_texts.get(context.item_or_row, "")
            )
            if text == segment.text and segment.element in definitions:
                surrounding_text = definitions[segment.element]
            surrounding_text = "" if surrounding_text == text else surrounding_text
            yield Link(
                url=url,
                text=text,
                heading=headings[segment.in_main],
                context=surrounding_text,
                in_main=segment.in_main,
                is_next=_is_next_link(anchor, text),
            )
        if context.kind == "heading" and segment.text:
            headings[segment.in_main] = collapse_whitespace(segment.text)[:_MAX_TEXT_LENGTH]


def _collect_anchor_texts(segments: list[TextSegment]) -> dict[Element, str]:
    """Return each anchor's text, which may span several segments."""
    pieces: dict[Element, list[str]] = {}
    for segment in segments:
        for run in segment.runs:
            if run.anchor is not None:
                anchor_pieces = pieces.setdefault(run.anchor, [])
                anchor_pieces.append(f" {run.text}" if run is segment.runs[0] else run.text)
    return {
        anchor: "".join(anchor_pieces).replace(LINE_BREAK, " ") for anchor, anchor_pieces in pieces.items()
    }


def _collect_item_texts(segments: list[TextSegment]) -> dict[Element | None, str]:
    """Return the first _MAX_TEXT_LENGTH characters of each list item and table row."""
    texts: dict[Element | None, str] = {}
    for segment in segments:
        item = segment.context.item_or_row
        if item is not None and len(prefix := texts.get(item, "")) < _MAX_TEXT_LENGTH:
            texts[item] = collapse_whitespace(f"{prefix} {segment.text[:_MAX_TEXT_LENGTH]}")[
                :_MAX_TEXT_LENGTH
            ]
    return texts


def _collect_definitions(segments: list[TextSegment]) -> dict[Element, str]:
    """Return "term: definition", truncated to _MAX_TEXT_LENGTH, for the element of each defined term."""
    return {
        term.element: collapse_whitespace(f"{term.text}: {definition.text}"[:_MAX_TEXT_LENGTH])
        for term, definition in pairwise(segments)
        if term.context.kind == "term"
        and definition.context.kind == "definition"
        and definition.context.term_list is term.context.term_list
        and definition.text
    }


def _iter_anchors(segment: TextSegment, anchors: Container[Element]) -> Iterator[tuple[Element, str]]:
    """Yield the anchor of each run of `segment`, if it is in `anchors`, with the text around its start."""
    text = "".join([run.text for run in segment.runs]).replace(LINE_BREAK, " ")
    offset = 0
    for run in segment.runs:
        if run.anchor is not None and run.anchor in anchors:
            preceding_text = text[max(0, offset - 2 * _MAX_PREFIX_LENGTH) : offset]
            prefix = collapse_whitespace(preceding_text + "|")[:-1].rpartition(". ")[2]
            if len(prefix) > _MAX_PREFIX_LENGTH:
                prefix = prefix[-_MAX_PREFIX_LENGTH:].partition(" ")[2]
            yield (
                run.anchor,
                collapse_whitespace(prefix + text[offset : offset + 2 * _MAX_TEXT_LENGTH])[:_MAX_TEXT_LENGTH],
            )
        offset += len(run.text)


def _is_next_link(anchor: Element, text: str) -> bool:
    """Return whether the label, rel or class of `anchor` marks it as a link to the next page."""
    if text in _NEXT_ARROWS or has_rel_next(anchor):
        return True
    if any(
        _NEXT_LABEL.fullmatch(label[:40])
        for label in (text, anchor.get("aria-label"), anchor.get("title"))
        if label
    ):
        return True
    parent = anchor.getparent()
    # len(parent) would iterate over all the children.
    is_only_child = anchor.getprevious() is None and anchor.getnext() is None
    elements = [anchor, parent] if is_only_child and parent is not None else [anchor]
    return any(_NEXT_CLASS.search(element.get("class", "")) for element in elements)
