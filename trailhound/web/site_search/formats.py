"""Parses the files that describe a site's search: static indexes, `llms.txt` and OpenSearch descriptions."""

import html
import re
from typing import Any

import msgspec
from msgspec import Struct

from trailhound.web.site_search.endpoints import QUERY_PLACEHOLDER
from trailhound.web.site_search.index import IndexedDocument, SiteSearchIndex, build_postings

_SPHINX_PREFIX = b"Search.setIndex("
_JAVASCRIPT_TOKEN = re.compile(rb'("(?:[^"\\]|\\.)*+")|(?<=[{,])(\w++)(?=:)')
_MARKDOWN_LIST_LINK = re.compile(r"^ {0,8}[-*] +\[([^\]\n]+)\]\(([^)\s]+)\):?(.*)", re.MULTILINE)
_TAG = re.compile(r"<[^<>]*>")
_OPENSEARCH_URL_TAG = re.compile(r"<Url\s[^<>]*>")
_OPTIONAL_PARAMETER = re.compile(r"\{[\w:]+\?\}")
_ATTRIBUTE = re.compile(r"""\b(\w+)=["']([^"']*)["']""")
_URL_KEYS = ("location", "url", "permalink", "uri", "href")
_TEXT_KEYS = ("title", "text", "content", "contents", "body", "summary", "description")


class _SphinxIndex(Struct):
    docnames: list[str]
    titles: list[str]
    terms: dict[str, int | list[int]]
    titleterms: dict[str, int | list[int]] = {}


def parse_search_index(body: bytes, *, page_suffix: str) -> SiteSearchIndex | None:
    """Return the index in `body`, or None if it has no known format.

    A Sphinx index names its pages without a suffix, so `page_suffix` is appended: ".html" or "/".
    """
    body = body.strip().removeprefix(b"\xef\xbb\xbf")
    try:
        if body.startswith(_SPHINX_PREFIX):
            return _parse_sphinx_index(body.removeprefix(_SPHINX_PREFIX).rstrip(b");"), page_suffix)
        if body.startswith((b"{", b"[")):
            return _parse_document_list(msgspec.json.decode(body))
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None
    links = _MARKDOWN_LIST_LINK.findall(body.decode(errors="replace"))
    return _build_index([(IndexedDocument(href, title), f"{title} {text}") for title, href, text in links])


def is_opensearch_description(body: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<OpenSearchDescription\b", body) is not None


def parse_opensearch_template(body: bytes) -> str | None:
    """Return the URL template for HTML results by GET in the OpenSearch description `body`, if it has one."""
    for tag in _OPENSEARCH_URL_TAG.findall(body.decode(errors="replace")):
        attributes = dict(_ATTRIBUTE.findall(tag))
        template = html.unescape(attributes.get("template", ""))
        is_get = attributes.get("method", "get").lower() == "get"
        if is_get and attributes.get("type") == "text/html" and QUERY_PLACEHOLDER in template:
            return _OPTIONAL_PARAMETER.sub("", template)
    return None


def _parse_sphinx_index(source: bytes, page_suffix: str) -> SiteSearchIndex:
    if not source.startswith(b'{"'):  # Before Sphinx 5, keys were not quoted.
        source = _JAVASCRIPT_TOKEN.sub(lambda match: match[1] or b'"%s"' % match[2], source)
    index = msgspec.json.decode(source, type=_SphinxIndex)
    documents = [
        IndexedDocument(_build_sphinx_href(name, page_suffix), _remove_markup(title))
        for name, title in zip(index.docnames, index.titles, strict=False)
    ]
    text_postings, title_postings = (
        {term: [matches] if isinstance(matches, int) else matches for term, matches in terms.items()}
        for terms in (index.terms, index.titleterms)
    )
    # Sphinx omits a document from a term's text postings if its titles have the term.
    for term, matches in title_postings.items():
        text_postings[term] = list({*text_postings.get(term, ()), *matches})
    return SiteSearchIndex(documents, text_postings, title_postings)


def _build_sphinx_href(name: str, page_suffix: str) -> str:
    if page_suffix == "/" and name.rpartition("/")[2] == "index":
        return f"./{name.removesuffix('index')}"
    return f"./{name}{page_suffix}"


def _parse_document_list(data: Any) -> SiteSearchIndex | None:
    """Parse the documents that MkDocs and other generators publish for Lunr to index in the browser."""
    is_mkdocs = isinstance(data, dict) and isinstance(data.get("docs"), list)
    items = data["docs"] if is_mkdocs else data.values() if isinstance(data, dict) else data
    entries = []
    for item in items:
        fields = (
            {key: value for key, value in item.items() if isinstance(value, str)}
            if isinstance(item, dict)
            else {}
        )
        if (href := next((fields[key] for key in _URL_KEYS if key in fields), None)) is not None:
            text = " ".join(fields.get(key, "") for key in _TEXT_KEYS)
            entries.append(
                (IndexedDocument(href or ".", _remove_markup(fields.get("title", ""))), _remove_markup(text))
            )
    return _build_index(entries, base_href=".." if is_mkdocs else ".")


def _build_index(entries: list[tuple[IndexedDocument, str]], base_href: str = ".") -> SiteSearchIndex | None:
    """Return an index of `entries`, which are pages or sections with their text, or None if there are none.

    The sections of a page are merged, because a question's words are rarely all in one of them.
    """
    sections_by_page: dict[str, list[tuple[IndexedDocument, str]]] = {}
    for document, text in entries:
        sections_by_page.setdefault(document.href.partition("#")[0], []).append((document, text))
    if not sections_by_page:
        return None
    pages = sections_by_page.values()
    return SiteSearchIndex(
        documents=[sections[0][0] for sections in pages],
        text_postings=build_postings(" ".join(text for _, text in sections) for sections in pages),
        title_postings=build_postings(
            " ".join(section.title for section, _ in sections) for sections in pages
        ),
        base_href=base_href,
    )


def _remove_markup(text: str) -> str:
    return html.unescape(_TAG.sub("", text))
