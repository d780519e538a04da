"""The link rater's input, and the features of a link's URL and text that need no model."""

import re
from urllib.parse import unquote

from msgspec import Struct

from trailhound.web.html.types import Link

_MAX_PATH_LENGTH = 120
_MAX_DESCRIBED_TEXT_LENGTH = 110
_WORD = re.compile(r"[^\W_]+")
_SECTION_NUMBER = re.compile(r"^\w{1,2}\.(\d+\.)*\s+")
_FILE_EXTENSION = re.compile(r"\.[a-z]{2,5}(?=$|\?)")
_OPAQUE_ID = re.compile(r"(?=.*\d)[0-9a-zA-Z]{12,}")
_INDEX_FILENAME = re.compile(r"/index\.\w+$")
_PAGE_SOURCE = re.compile(r"/_sources/.+\.txt$|[?&](action=(edit|raw)|printable=yes)\b")
_UNSUPPORTED_EXTENSION = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?|css|woff2?|ttf|mp[34]|m4[av]|mov|avi|mkv|webm|ogg|wav|flac"
    r"|zip|t?gz|bz2|xz|zst|7z|rar|tar|exe|msi|dmg|deb|rpm|apk|iso|jar|whl|epub|docx?|xlsx?|pptx?)$",
    re.IGNORECASE,
)
_LANGUAGE_CODE = re.compile(
    r"(ar|bg|bn|ca|cs|da|de|el|en|es|et|fa|fi|fr|he|hi|hr|hu|id|it|ja|ko|lt|lv|ms|nb|nl|no|pl|pt|ro|ru|sk|sl"
    r"|sr|sv|th|tr|uk|vi|zh)([-_][a-z]{2,4})?"
)
_URL_TOKEN = re.compile(r"[^/.?=&]+")
_IGNORED_URL_TOKENS = {"index", "html", "www", "lang", "hl", "locale"}


class LinkInput(Struct, frozen=True):
    """A link to rate, and the page that contains it."""

    link: Link
    """A link from a sitemap has no text."""
    source_url: str = ""
    source_score: float | None = None
    """The best passage score of the source page, if it is known."""


def build_link_label(link: Link) -> str:
    """Return the text to embed for `link`: its text and description, then the words found only in its URL."""
    described_text = link.context[:_MAX_DESCRIBED_TEXT_LENGTH] if link.has_description else ""
    text = _SECTION_NUMBER.sub("", max(link.text, described_text, key=len))
    lowercase_text = text.lower()
    url_text = " ".join(word for word in _extract_url_words(link.url) if word.lower() not in lowercase_text)
    return f"{text} ({url_text})" if text and url_text else text or url_text


def is_unsupported_file(url: str) -> bool:
    """Return whether `url` names a file that cannot be parsed, such as an image or an archive.

    A name with a colon, as in `/wiki/File:a.png`, is a page about such a file.
    """
    filename = url.partition("?")[0].split("/", 3)[3].rpartition("/")[2]
    return ":" not in filename and _UNSUPPORTED_EXTENSION.search(filename) is not None


def is_index_page(url: str) -> bool:
    return _INDEX_FILENAME.search(url) is not None


def is_page_source(url: str) -> bool:
    """Return whether `url` is the markup that a page was generated from, and so has that page's content."""
    return _PAGE_SOURCE.search(url) is not None


def is_translation(url: str, source_url: str) -> bool:
    """Return whether `url` differs from `source_url` only in a language code, and so has the same content."""
    languages, tokens = _split_language_codes(url)
    source_languages, source_tokens = _split_language_codes(source_url)
    return tokens == source_tokens and bool(languages - source_languages)


def _extract_url_words(url: str) -> list[str]:
    """Return the words at the end of the path and query, without "index", extensions and opaque ids."""
    path = _FILE_EXTENSION.sub("", unquote(url.split("/", 3)[3]))[-_MAX_PATH_LENGTH:]
    return [word for word in _WORD.findall(path) if word != "index" and not _OPAQUE_ID.fullmatch(word)]


def _split_language_codes(url: str) -> tuple[set[str], list[str]]:
    """Return the language codes in `url`, and its other significant tokens."""
    tokens = _URL_TOKEN.findall(url.lower())
    languages = {token for token in tokens if _LANGUAGE_CODE.fullmatch(token)}
    return languages, [
        token for token in tokens if token not in languages and token not in _IGNORED_URL_TOKENS
    ]
