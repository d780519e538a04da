"""Converts Markdown and plain text files to HTML."""

import html
import re
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKDOWN_EXTENSIONS = (".md", ".markdown", ".mdx")
_MARKDOWN_LINK = re.compile(r"\]\((?:https?://|\.{0,2}/|[\w/-]+\.(?:md|html|txt)\b)")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n)++")


def convert_text_to_html(text: str, url: str, media_type: str) -> str:
    """Return `text` as HTML. It is Markdown if `media_type` or `url` says so, or if it has Markdown links."""
    if (
        "markdown" in media_type
        or urlsplit(url).path.lower().endswith(_MARKDOWN_EXTENSIONS)
        or _MARKDOWN_LINK.search(text)
    ):
        markup: str = _create_markdown_parser().render(text)
        return markup
    return "".join(map(_convert_paragraph, _BLANK_LINES.split("\n".join(html.escape(text).splitlines()))))


def _convert_paragraph(paragraph: str) -> str:
    if paragraph.startswith((" ", "\t")) or "\n " in paragraph or "\n\t" in paragraph:
        return f"<pre>{paragraph}</pre>\n"
    return "<p>" + paragraph.replace("\n", "<br>\n") + "</p>\n"


@cache
def _create_markdown_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Raw HTML stays text, so that placeholders such as `<name>` are not lost.
    return MarkdownIt("js-default", {"breaks": True})
