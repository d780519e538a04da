"""Element types, tag sets and text helpers that all HTML modules share."""

import re
from itertools import groupby, islice

from lxml import etree

Element = etree._Element


def make_word_set(text: str) -> frozenset[str]:
    """Return the set of whitespace-separated words in `text`."""
    return frozenset(text.split())


def compile_substring_search(text: str) -> re.Pattern[str]:
    """Return a pattern that finds any of the whitespace-separated words in `text`.

    The words are grouped by their first character, because `re` tries every alternative at every position.
    """
    groups = groupby(sorted(text.split()), key=lambda word: word[0])
    return re.compile(
        "|".join(
            f"{re.escape(initial)}(?:{'|'.join(re.escape(word[1:]) for word in words)})"
            for initial, words in groups
        )
    )


def compile_xpath(path: str) -> etree.XPath:
    """Return `path` compiled to give plain strings, without the EXSLT functions that each call would load."""
    return etree.XPath(path, regexp=False, smart_strings=False)


HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCK_TAGS = make_word_set(
    """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol
    p plaintext pre search section summary table tbody td tfoot th thead tr ul xmp"""
)
CODE_BLOCK_TAGS = make_word_set("pre listing xmp plaintext")

_TEXT_NODES = compile_xpath("descendant::text()[not(parent::script or parent::style)]")


def collapse_whitespace(text: str) -> str:
    """Strip `text`, and replace each run of whitespace with one space."""
    # Fast path: the space is the only printable whitespace, and most long texts have no other.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def get_source_text(element: Element) -> str:
    """Return the text nodes of `element`, hidden or not, joined by spaces. Scripts and styles are omitted."""
    return collapse_whitespace(" ".join(_TEXT_NODES(element)) if len(element) else element.text or "")


def get_text_prefix(element: Element, max_node_count: int = 40) -> str:
    """Return the first `max_node_count` text nodes of `element`, concatenated."""
    return "".join(islice(element.itertext(), max_node_count)) if len(element) else element.text or ""


def find_descendant(element: Element, *tags: str) -> Element | None:
    """Return the first descendant of `element` that has one of `tags`, or None."""
    return next(element.iterdescendants(*tags), None)


def contains_element(container: Element, element: Element) -> bool:
    """Return whether `element` is `container` or one of its descendants."""
    return element is container or container in element.iterancestors()
