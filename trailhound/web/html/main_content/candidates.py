"""Chooses the segments that the model classifies, and finds the page's title among them."""

import re
from itertools import groupby
from operator import attrgetter

from trailhound.web.html.segments import TextSegment

_MIN_MENU_SIZE = 4
_MENU_SAMPLE_SIZE = 12
_MIN_MENU_LINK_SHARE = 0.4
_HEADING_SCORES = (0, 1, 0.15, 0.15, 0.15, 0.15, 0.15)
_LINK_PENALTY = 0.3
_MIN_TITLE_SCORE = 0.4
_WORD = re.compile(r"\w+")
_get_region = attrgetter("context.region")


def drop_menus(segments: list[TextSegment]) -> list[TextSegment]:
    """Return `segments` without the navigation, sidebars, footers and dialogs that are mostly links.

    They are a third of a typical page and almost never main content, so the model need not read them.
    """
    candidates: list[TextSegment] = []
    for region, group in groupby(segments, key=_get_region):
        if region is None:
            candidates += group
        elif not _is_menu(region_segments := list(group)):
            candidates += region_segments
    return candidates


def find_title(segments: list[TextSegment], page_title: str) -> int | None:
    """Return the index of the segment that is the page's visible title, or None if none resembles one.

    An `h1` is preferred, then text that is a large part of `page_title`, then text that is not a link.
    """
    best_index, best_score = None, _MIN_TITLE_SCORE
    for index, segment in enumerate(segments):
        is_in_title = segment.text in page_title
        if is_in_title or segment.context.level == 1:
            score = _HEADING_SCORES[segment.context.level]
            score += len(segment.text) / len(page_title) if is_in_title else 0
            score -= _LINK_PENALTY if segment.link_text_length else 0
            if score > best_score:
                best_index, best_score = index, score
    return best_index


def is_in_page_title(text: str, page_title: str) -> bool:
    """Return whether `page_title` contains `text`, apart from case and punctuation."""
    words, title_words = (" ".join(_WORD.findall(item.casefold())) for item in (text, page_title))
    return bool(words) and f" {words} " in f" {title_words} "


def _is_menu(segments: list[TextSegment]) -> bool:
    """Return whether most of `segments` have a link, and links are a large share of their text."""
    if len(segments) < _MIN_MENU_SIZE:
        return False
    sample = segments[:: 1 + len(segments) // _MENU_SAMPLE_SIZE]
    link_lengths = [segment.link_text_length for segment in sample]
    text_length = sum([len(segment.text) for segment in sample])
    return 2 * link_lengths.count(0) < len(sample) and sum(link_lengths) > _MIN_MENU_LINK_SHARE * text_length
