"""Maps a URL to the relative path of its file in a directory export."""

import hashlib
import ntpath
import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

PAGE_FILE_NAME = re.compile(r".+-[0-9a-f]{16}\.md")
_MAX_HOST_BYTES = 60
_MAX_SLUG_BYTES = 60
_MAX_DIRECTORY_BYTES = 110
"""With the file's name, this leaves about 70 of Windows' 260 characters for the output directory."""
_PAGE_EXTENSION = re.compile(r"\.(s?html?|xhtml|php|aspx?|jsp|md)$", re.I)


def build_page_path(url: str) -> PurePosixPath:
    """Return `host/directories/name-hash.md` for `url`. The result depends on nothing else.

    The readable parts are lossy, and the hash of the whole URL makes the path unique, also on a file system
    that ignores case. A directory below the host has no dot in its name, so it never collides with a file.
    Users' indexes refer to these paths, so the mapping must not change.
    """
    parts = urlsplit(url)
    host = re.sub(r"[^a-z0-9.-]+", "_", parts.netloc.lower())[:_MAX_HOST_BYTES].strip(".-") or "_"
    *parents, name = [segment for segment in parts.path.split("/") if segment] or ["index"]
    directory = PurePosixPath(_escape_reserved_name(host))
    for slug in filter(None, map(_make_slug, parents)):
        subdirectory = directory / _escape_reserved_name(slug)
        if len(str(subdirectory).encode()) > _MAX_DIRECTORY_BYTES:
            break
        directory = subdirectory
    stem = _make_slug(f"{_PAGE_EXTENSION.sub('', name)} {parts.query} {parts.fragment}") or "page"
    url_hash = hashlib.sha256(url.encode()).hexdigest()[:16]
    return directory / f"{stem}-{url_hash}.md"


def _make_slug(text: str) -> str:
    """Return the lower-case words of the percent-encoded `text`, joined by hyphens and truncated."""
    characters = unicodedata.normalize("NFKC", unquote(text)).lower()
    words = "".join(
        character if unicodedata.category(character)[0] in "LMN" else " " for character in characters
    ).split()
    return "-".join(words).encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").rstrip("-")


def _escape_reserved_name(name: str) -> str:
    return f"_{name}" if ntpath.isreserved(name) else name
