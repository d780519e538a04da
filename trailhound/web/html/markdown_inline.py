"""Renders a segment's runs as inline Markdown. Page text is escaped, so it is never markup."""

import re
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from urllib.parse import quote

from trailhound.web.html.elements import Element, collapse_whitespace
from trailhound.web.html.formulas import get_tex_source, is_display_formula
from trailhound.web.html.hrefs import HrefResolver, get_href
from trailhound.web.html.segments import (
    ANNOTATION,
    BOLD,
    CODE,
    IMAGE,
    ITALIC,
    LINE_BREAK,
    STRUCK,
    UNLABELLED,
    TextRun,
    TextSegment,
    collapse_lines,
    wrap_text,
)

_ALWAYS_ESCAPED = "\\`*[]<|~"
_ESCAPE_CANDIDATE = re.compile(r"[\\`*\[\]<|~_&]")
_EMPHASIS_UNDERSCORE = re.compile(r"_(?:(?![^\W_])|(?<![^\W_]_))")
_BACKTICKS = re.compile(r"`+")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_URL_SPECIAL = re.compile(r"[()\\|`]|&(?=#?\w+;)")
_WORD_SPAN = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
_DELIMITERS = {0: "", BOLD: "**", ITALIC: "*", BOLD | ITALIC: "***"}
# Where a renderer has no formulas, these would be markup. Each replacement is equivalent in TeX.
_TEX_MARKUP = re.compile(r"<(?=\S)|\](?=[(\[:])")
_IMAGE_SOURCE_ATTRIBUTES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset")
_MAX_ICON_WIDTH = 32
_MIN_PICTURE_WIDTH = 200
_get_anchor, _get_format = attrgetter("anchor"), attrgetter("style", "element")


class InlineRenderer:
    """Renders the `segments` of one page, with links resolved by `resolver`."""

    def __init__(self, segments: list[TextSegment], resolver: HrefResolver) -> None:
        self._segments = segments
        self._images_by_url: dict[str, Element] = {}
        self._resolver = resolver
        self._used_anchors: set[Element] = set()

    def render_segment(self, segment: TextSegment) -> str:
        """Return the runs of `segment` as Markdown, with a newline for each line break."""
        runs = segment.runs
        if not runs:
            return escape_text(segment.text)
        # Headings and header cells are bold already.
        style_mask = ~BOLD if segment.context.level or segment.element.tag == "th" else -1
        pieces: list[str] = []
        pending_runs: list[TextRun] = []  # Unlinked runs are rendered together: their delimiters interact.
        for anchor, group in groupby(runs, key=_get_anchor):
            group_runs = [run for run in group if run.text or run.element is not None]
            label = (
                "" if anchor is None else self._render_runs(group_runs, style_mask).replace(LINE_BREAK, " ")
            )
            if anchor is None or not label.strip() or not (url := self._take_url(anchor, segment)):
                pending_runs += group_runs
                continue
            text = self._render_runs(pending_runs, style_mask) if pending_runs else ""
            pending_runs.clear()
            pieces.append(text[:-1] + r"\!" if text.endswith("!") else text)
            pieces.append(wrap_text(label, "[", f"]({_escape_url(url)})"))
        pieces.append(self._render_runs(pending_runs, style_mask))
        return collapse_lines("".join(pieces))

    def _render_runs(self, runs: list[TextRun], style_mask: int) -> str:
        if len(runs) == 1 and not runs[0].style:
            return escape_text(runs[0].text)
        spans = [
            (style & style_mask, element, "".join([run.text for run in group]))
            for (style, element), group in groupby(runs, key=_get_format)
            if style != ANNOTATION
        ]
        pieces = [""]
        for index, (style, element, text) in enumerate(spans, 1):
            if element is not None:
                piece = (
                    self._render_image(element, style) if style & IMAGE else _render_formula(element, text)
                )
            elif style & CODE:
                piece = _render_code_span(text)
            elif style:
                following = spans[index][2][:1] if index < len(spans) else ""
                piece = _render_emphasis(text, style, preceding=pieces[-1][-1:], following=following)
            else:
                piece = escape_text(text)
            if piece:
                pieces.append(piece)
        return "".join(pieces)

    @cached_property
    def _text_link_hrefs(self) -> set[str]:
        """The hrefs of the links with text. An image that links to one of them is that page's thumbnail."""
        runs = (run for segment in self._segments for run in segment.runs)
        return {run.anchor.get("href", "") for run in runs if run.anchor is not None and run.text.strip()}

    def _render_image(self, image: Element, style: int) -> str:
        """Return `image` as Markdown, or "" if it is decorative, a thumbnail or a repeat, or has no URL."""
        alt, width_text = image.get("alt"), image.get("width", "")[:6]
        width = int(width_text) if width_text.isdecimal() else None
        is_decorative = image.get("aria-hidden") == "true" or image.get("role") in ("presentation", "none")
        alt_text = "" if style & UNLABELLED else escape_text(collapse_whitespace(alt or ""))
        if width is not None and width <= _MAX_ICON_WIDTH:
            return alt_text if not alt_text.isascii() and len(alt_text) < 4 else ""  # An emoji.
        if is_decorative or (alt == "" and (width or 0) < _MIN_PICTURE_WIDTH):
            return ""
        anchor = next(image.iterancestors("a"), None)
        if anchor is not None and anchor.get("href") in self._text_link_hrefs:
            return ""
        for name in _IMAGE_SOURCE_ATTRIBUTES:
            source = image.get(name, "").strip()
            source = source.partition(" ")[0].rstrip(",") if name.endswith("srcset") else source
            if source and not source.startswith("data:") and (url := self._resolver.resolve(source)):
                is_repeat = self._images_by_url.setdefault(url, image) is not image
                return "" if is_repeat else f"![{alt_text}]({_escape_url(url)})"
        return ""

    def _take_url(self, anchor: Element, segment: TextSegment) -> str | None:
        """Return the URL of `anchor` once, so that a link around a whole card marks only its first text."""
        href = None if anchor in self._used_anchors else get_href(anchor)
        if segment.text:
            self._used_anchors.add(anchor)
        if not href:
            return None
        if href[:7].lower().startswith(("mailto:", "tel:")):
            return quote(href.strip(), safe="%:@+,;=?&/")
        if (url := self._resolver.resolve(href)) is None:
            return None
        # Restore the fragment, which normalization removes but a reader needs.
        fragment = "" if "#" in url else href.partition("#")[2].strip()
        return f"{url}#{quote(fragment, safe='%/:=!,')}" if fragment else url


def _render_emphasis(text: str, style: int, *, preceding: str, following: str) -> str:
    """Return `text` in the delimiters of `style`, given the characters `preceding` and `following` it.

    In CommonMark, a delimiter between punctuation and a letter is text, and adjacent delimiters merge.
    """
    if LINE_BREAK in text:
        lines = text.split(LINE_BREAK)
        return LINE_BREAK.join(
            _render_emphasis(line, style, preceding="" if index else preceding, following=following)
            for index, line in enumerate(lines)
        )
    delimiter = _DELIMITERS[style & (BOLD | ITALIC)]
    touches_left = bool(preceding.strip() and text[:1].strip())
    touches_right = bool(following.strip() and text[-1:].strip())
    if style & STRUCK:
        text = wrap_text(escape_text(text), f"~~{delimiter}", f"{delimiter}~~")
        left_space = " " if touches_left and (preceding.isalnum() or preceding in "*~") else ""
        return f"{left_space}{text}{' ' if touches_right and following.isalnum() else ''}"
    words = _WORD_SPAN.search(text)
    if words is None or (touches_left and preceding in "*~"):
        return escape_text(text)
    start = words.start() if touches_left and preceding.isalnum() else 0
    end = words.end() if touches_right and following.isalnum() else len(text)
    emphasized = wrap_text(escape_text(text[start:end]), delimiter, delimiter)
    return escape_text(text[:start]) + emphasized + escape_text(text[end:])


def _render_formula(formula: Element, text: str) -> str:
    """Return the TeX source of `formula` between dollar signs, or else its linear `text`."""
    if not (source := get_tex_source(formula)):
        return escape_text(text)
    delimiter = "$$" if is_display_formula(formula) else "$"
    source = _TEX_MARKUP.sub(r"\g<0> ", source).replace("`", "'")
    return f"{' ' if text[:1].isspace() else ''}{delimiter}{source}{delimiter}"


def _escape_url(url: str) -> str:
    return _URL_SPECIAL.sub(lambda special: "\\" + special[0], url)


def escape_text(text: str) -> str:
    """Return `text` with a backslash before each character that could be inline markup."""
    if _ESCAPE_CANDIDATE.search(text) is None:
        return text
    for special in _ALWAYS_ESCAPED:
        if special in text:
            text = text.replace(special, "\\" + special)
    if "_" in text:
        text = _EMPHASIS_UNDERSCORE.sub(r"\\_", text)
    return _ENTITY.sub(r"\\&", text) if "&" in text else text


def _render_code_span(text: str) -> str:
    fence = make_fence(text, min_length=1)
    padding = " " if "`" in text else ""
    return wrap_text(text.replace(LINE_BREAK, " "), fence + padding, padding + fence)


def make_fence(code: str, min_length: int) -> str:
    """Return at least `min_length` backticks, and more than any run of backticks in `code`."""
    return "`" * max([min_length, *(len(backticks) + 1 for backticks in _BACKTICKS.findall(code))])
