"""Chooses the images of the main content, and the alt texts that add to its text."""

import re

from msgspec.structs import replace

from trailhound.web.html.elements import Element, contains_element
from trailhound.web.html.segments import IMAGE, UNLABELLED, TextRun, TextSegment

_MIN_SPECIFIC_ALT_LENGTH = 16
_MAX_ORNAMENT_WIDTH = 100
_ORNAMENT_NAME = re.compile(r"(?<![a-z])(?:avatar|icon|logo)s?(?![a-z])")
_IMAGE_EXTENSION = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)\b", re.IGNORECASE)
_SLUG = re.compile(r"[^\s_-]+(?:[_-]+[^\s_-]+){3}")
_WORD = re.compile(r"\w+")
_NEIGHBOR_COUNT = 3
_MAX_COMPARED_LENGTH = 300
_MIN_REPEATED_WORD_SHARE = 0.7


def select_with_images(segments: list[TextSegment], text_flags: list[bool]) -> list[TextSegment]:
    """Return the selected `segments` and the images among them, given a flag for each that has text."""
    texts = list(zip([segment for segment in segments if segment.text], text_flags, strict=True))
    selected = []
    text_count = 0
    for segment in segments:
        if segment.text:
            is_selected = text_flags[text_count]
            text_count += 1
        else:
            is_selected = _is_main_image(segment, texts[max(text_count - 1, 0) : text_count + 1])
        if is_selected:
            selected.append(segment)
    return selected


def _is_main_image(segment: TextSegment, neighbors: list[tuple[TextSegment, bool]]) -> bool:
    """Return whether `segment` has an image that is main content, as the closer of its `neighbors` is.

    `neighbors` are the texts before and after it, each with whether it is main content.
    """
    if segment.context.region is not None or segment.context.cell is not None:
        return False
    flags = [flag for _, flag in neighbors]
    if flags == [False, False] or not any(run.style & IMAGE for run in segment.runs):
        return False
    if flags == [True, True]:
        return True
    for container in (segment.element, *segment.element.iterancestors()):
        contained = [flag for neighbor, flag in neighbors if contains_element(container, neighbor.element)]
        # A caption may be boilerplate although its image is not.
        if (container.tag == "header" and not any(flags[:-1])) or (contained and container.tag != "figure"):
            return any(contained)
    return True


def trim_images(segments: list[TextSegment], page_title: str) -> list[TextSegment]:
    """Return `segments` without the images that are not content, and with redundant alt texts marked."""
    trimmer, trimmed = _ImageTrimmer(segments, page_title), segments.copy()
    indexes = [index for index, segment in enumerate(segments) for run in segment.runs if run.style & IMAGE]
    for index in dict.fromkeys(indexes):
        runs = [trimmer.trim_image(run, index) if run.style & IMAGE else run for run in segments[index].runs]
        trimmed[index] = replace(segments[index], runs=tuple(run for run in runs if run is not None))
    return trimmed


class _ImageTrimmer:
    """Judges the images of `segments`, in order."""

    def __init__(self, segments: list[TextSegment], page_title: str) -> None:
        self._segments = segments
        self._page_title = page_title
        self._alt_texts: set[str] = set()

    def trim_image(self, run: TextRun, index: int) -> TextRun | None:
        """Return the image `run` of segment `index`, marked if its alt text is redundant, or None to drop it.

        An image in a `figure` is never dropped, and an unlinked one inside text is never changed, because it
        may stand for a word. A short alt text may repeat, as "Screenshot" does in a manual.
        """
        image = run.element
        if image is None or (self._segments[index].text and run.anchor is None):
            return run
        alt_text = image.get("alt", "")[:_MAX_COMPARED_LENGTH]
        is_repeat = len(alt_text) >= _MIN_SPECIFIC_ALT_LENGTH and alt_text in self._alt_texts
        is_surplus = is_repeat or _is_page_link(run.anchor) or _is_ornament(image, alt_text)
        if is_surplus and next(image.iterancestors("figure"), None) is None:
            return None
        self._alt_texts.add(alt_text)
        is_redundant = is_repeat or _is_file_name(alt_text) or self._is_in_nearby_text(alt_text, index)
        return replace(run, style=run.style | UNLABELLED) if is_redundant else run

    def _is_in_nearby_text(self, alt_text: str, index: int) -> bool:
        """Return whether the title, or one short text near segment `index`, has most words of `alt_text`."""
        if not (words := _WORD.findall(alt_text.lower())):
            return False
        neighbors = self._segments[max(index - _NEIGHBOR_COUNT, 0) : index + _NEIGHBOR_COUNT + 1]
        texts = [self._page_title, *(neighbor.text for neighbor in neighbors)]
        short_texts = [text.lower() for text in texts if 0 < len(text) <= _MAX_COMPARED_LENGTH]
        word_sets = (
            set(_WORD.findall(text)) for text in short_texts if words[0] in text or words[-1] in text
        )
        min_count = _MIN_REPEATED_WORD_SHARE * len(words)
        return any(sum(map(word_set.__contains__, words)) >= min_count for word_set in word_sets)


def _is_page_link(anchor: Element | None) -> bool:
    """Return whether `anchor` leads to another page, unlike a link that enlarges its image."""
    href = "" if anchor is None else anchor.get("href", "")
    return bool(href) and not href.startswith(("#", "javascript:")) and not _IMAGE_EXTENSION.search(href)


def _is_ornament(image: Element, alt_text: str) -> bool:
    """Return whether `image` is declared small, or is named as a logo, an icon or an avatar."""
    width = image.get("width", "")[:6]
    if width.isdecimal() and int(width) <= _MAX_ORNAMENT_WIDTH:
        return True
    names = f"{image.get('class', '')[:_MAX_COMPARED_LENGTH]} {alt_text if alt_text.count(' ') < 3 else ''}"
    return _ORNAMENT_NAME.search(names.lower()) is not None


def _is_file_name(alt_text: str) -> bool:
    return " " not in alt_text and bool(_IMAGE_EXTENSION.search(alt_text) or _SLUG.match(alt_text))
