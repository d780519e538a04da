"""Finds the search index and the search form that a page refers to. No URL is requested on a guess."""

import re
from urllib.parse import urlencode

from lxml import etree

from trailhound.urls import normalize_url
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import Element
from trailhound.web.site_search.endpoints import (
    DIRECTORY_INDEX_FRAGMENT,
    INDEX_FRAGMENT,
    QUERY_PLACEHOLDER,
    SearchEndpoints,
)

_INDEX_URL = re.compile(r"/(search[-_.]?(index|data)?\.json|search[-_]?index\.js|llms\.txt)(\?|$)", re.I)
_MAX_INDEX_URLS = 2
# The script of a site generator, and the URL of its index relative to that script's directory.
_GENERATOR_SCRIPTS = (
    (re.compile(r"(^|/)_static/(documentation_options|doctools)\.js"), "../searchindex.js"),  # Sphinx
    (re.compile(r"(^|/)search/main\.js"), "search_index.json"),  # MkDocs
    (re.compile(r"(^|/)assets/js/just-the-docs\.js"), "search-data.json"),  # Lunr in Jekyll
)
_MATERIAL_SCRIPT = re.compile(r"(^|/)assets/javascripts/bundle\.[\w.]+js")
_QUERY_FIELD_NAME = re.compile(r"q|s|query|search|search[-_]?(query|terms?|text|words?)|keywords?", re.I)
_SEARCH_WORD = re.compile(r"search|such|recherch|busca|cerca|zoek", re.I)
_find_resource_urls = etree.XPath(
    "//script/@src | //link/@href | //a/@href[contains(., 'llms.txt')]", smart_strings=False
)
_find_opensearch_url = etree.XPath(
    "(//link[@type='application/opensearchdescription+xml']/@href)[1]", smart_strings=False
)


def find_search_endpoints(page: Page, *, includes_forms: bool) -> SearchEndpoints:
    """Return the page's indexes and, with `includes_forms`, its search form or its OpenSearch description.

    The form of a site with a static index is ignored: its results page is empty without scripts.
    """
    found_urls = (_get_index_url(page, href) for href in _find_resource_urls(page.tree))
    index_urls = list(dict.fromkeys(filter(None, found_urls)))[:_MAX_INDEX_URLS]
    url_template = None
    if includes_forms and all(url.endswith("llms.txt") for url in index_urls):
        url_template = next(
            filter(None, (_build_url_template(page, form) for form in page.tree.iter("form"))), None
        )
        if url_template is None:
            index_urls += filter(
                None, (normalize_url(page.base_url, href) for href in _find_opensearch_url(page.tree))
            )
    has_directory_urls = index_urls and page.tree.xpath("//link[@rel='search'][contains(@href, 'search/')]")
    fragment = DIRECTORY_INDEX_FRAGMENT if has_directory_urls else INDEX_FRAGMENT
    return SearchEndpoints([url + fragment for url in index_urls], url_template)


def _get_index_url(page: Page, href: str) -> str | None:
    """Return the URL of the index that `href` is, or that the script at `href` loads."""
    relative_url = next((url for pattern, url in _GENERATOR_SCRIPTS if pattern.search(href)), None)
    if _MATERIAL_SCRIPT.search(href) and page.tree.xpath("//*[@data-md-component='search']"):
        relative_url = "../../search/search_index.json"
    if not (relative_url or _INDEX_URL.search(f"/{href}")):
        return None
    url = normalize_url(page.base_url, href)
    return normalize_url(url, relative_url) if url and relative_url else url


def _build_url_template(page: Page, form: Element) -> str | None:
    """Return the URL template of `form`, or None unless it is a GET search form with a single text field."""
    fields = [(field.get("type", "text").lower(), field) for field in form.iter("input") if field.get("name")]
    text_fields = [field for kind, field in fields if kind in ("text", "search")]
    if form.get("method", "get").strip().lower() != "get" or len(text_fields) != 1:
        return None
    if any(kind in ("password", "email", "file") for kind, _ in fields) or not _is_search_form(
        form, text_fields[0]
    ):
        return None
    action = normalize_url(page.base_url, form.get("action") or page.url)
    parameters = [
        (field.get("name", ""), field.get("value", ""))
        for kind, field in fields
        if kind == "hidden" or (kind in ("radio", "checkbox") and field.get("checked") is not None)
    ]
    parameters.append((text_fields[0].get("name", ""), ""))
    return action and f"{action.partition('?')[0]}?{urlencode(parameters)}{QUERY_PLACEHOLDER}"


def _is_search_form(form: Element, text_field: Element) -> bool:
    attributes = " ".join(form.get(name, "") for name in ("role", "action", "id", "class"))
    return (
        text_field.get("type", "").lower() == "search"
        or _QUERY_FIELD_NAME.fullmatch(text_field.get("name", "")) is not None
        or _SEARCH_WORD.search(attributes) is not None
    )
