"""Separates a page's main content from its boilerplate, with two levels of confidence.

`find_boilerplate` and `flag_boilerplate` report only what the markup declares. Goals and link raters use
them, because an error there costs a record. `select_main_content` adds a trained model, for Markdown.
"""

from itertools import compress
from operator import not_

from trailhound.web.html.elements import Element
from trailhound.web.html.main_content.candidates import drop_menus, find_title, is_in_page_title
from trailhound.web.html.main_content.images import select_with_images, trim_images
from trailhound.web.html.main_content.landmarks import Landmarks
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.main_content.structure import complete_selection, drop_leading_links
from trailhound.web.html.segments import TextSegment, expand_flags, sample_long_tables

_LONG_PAGE_SEGMENT_COUNT = 40
_MIN_LONG_PAGE_CLASS_COUNT = 4
_MIN_SHORT_PAGE_CLASS_COUNT = 16
_MAX_TITLE_LENGTH = 300


def find_boilerplate(tree: Element, segments: list[TextSegment]) -> frozenset[Element]:
    """Return the page's navigation, header, footer and sidebar elements, given all its `segments`."""
    outline = Outline(tree, segments)
    return frozenset(outline.elements[node] for node in Landmarks(outline).boilerplate_nodes)


def flag_boilerplate(tree: Element, segments: list[TextSegment]) -> list[bool]:
    """Return, for each of `segments`, whether it is in an element that `find_boilerplate` returns."""
    outline = Outline(tree, segments)
    return outline.flag_segments(Landmarks(outline).boilerplate_nodes)


def select_main_content(tree: Element, segments: list[TextSegment], page_title: str) -> list[TextSegment]:
    """Return the main content among the `segments` of `tree`. If any has text, so does the result.

    An article's headline is omitted if `page_title`, which the page's record has, contains it.
    """
    page_title = page_title[:_MAX_TITLE_LENGTH]
    all_text_segments = [segment for segment in segments if segment.text]
    indexes = sample_long_tables(all_text_segments)
    text_segments = [all_text_segments[index] for index in indexes]

    def add_rows_and_images(selected: list[TextSegment]) -> list[TextSegment]:
        selected_ids = set(map(id, selected))
        flags = [id(segment) in selected_ids for segment in text_segments]
        return select_with_images(segments, expand_flags(indexes, flags, len(all_text_segments)))

    is_long = len(text_segments) >= _LONG_PAGE_SEGMENT_COUNT
    outline = Outline(tree, drop_menus(text_segments) if is_long else text_segments)
    class_count = len({signature[1] for signature in outline.signatures})
    if class_count < (_MIN_LONG_PAGE_CLASS_COUNT if is_long else _MIN_SHORT_PAGE_CLASS_COUNT):
        has_all_text = len(outline.segments) == len(text_segments)
        return add_rows_and_images(
            _select_by_landmarks(outline if has_all_text else Outline(tree, text_segments))
        )
    selected, headline = _select_by_model(tree, outline, page_title)
    if all(segment.context.kind == "heading" or segment is headline for segment in selected):
        selected, headline = selected + _select_by_landmarks(Outline(tree, text_segments)), None
    return trim_images([item for item in add_rows_and_images(selected) if item is not headline], page_title)


def _select_by_landmarks(outline: Outline) -> list[TextSegment]:
    """Return the segments outside the declared boilerplate, or all if there are none."""
    flags = outline.flag_segments(Landmarks(outline).boilerplate_nodes)
    return list(compress(outline.segments, map(not_, flags))) or outline.segments


def _select_by_model(
    tree: Element, outline: Outline, page_title: str
) -> tuple[list[TextSegment], TextSegment | None]:
    """Return the segments that the model selects, and an article's headline if it repeats `page_title`."""
    from trailhound.web.html.main_content.model import load_model  # Imports numpy.

    title_index = find_title(outline.segments, page_title)
    flags, is_article = load_model().select_segments(tree, outline, title_index)
    complete_selection(outline, flags, title_index)
    headline = None
    if title_index is not None and flags[title_index]:
        drop_leading_links(outline.segments, flags, title_index)
        title = outline.segments[title_index]
        if is_article and title.context.cell is None and is_in_page_title(title.text, page_title):
            headline = title
    return list(compress(outline.segments, flags)), headline
