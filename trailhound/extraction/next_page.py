"""Finds the next page of a listing: by a `next` selector, a `Link` header or the envelope of an API."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_plus, urlsplit

from lxml import etree
from msgspec import Struct
from msgspec.structs import replace

from trailhound.extraction.extractor import MAX_CPU_SECONDS_PER_PAGE
from trailhound.extraction.json_scopes import select_page_values
from trailhound.extraction.query import (
    CompiledSelector,
    SelectorTimeoutError,
    cpu_deadline,
    make_absolute_url,
)
from trailhound.extraction.record_checks import is_on_site
from trailhound.spec.json_paths import expand_json_path, is_json_path
from trailhound.spec.selectors import (
    NextPage,
    Selectors,
    Template,
    is_valid_html_selector,
    is_valid_json_path,
)
from trailhound.urls import MAX_URL_LENGTH, normalize_url
from trailhound.web.html.page import Page
from trailhound.web.json.envelope import find_next_path, get_link_target, has_items, simplify_name
from trailhound.web.json.values import format_text

_HEADER_LINK = re.compile(r'<(?P<target>[^<>]*)>(?P<parameters>(?:"[^"]*"|[^",<\n])*)')
_RELATION = re.compile(r'"[^"]*"|;\s*rel\s*=\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s;]+))', re.IGNORECASE)
_ABSOLUTE_URL = re.compile(r"https?://", re.IGNORECASE)
_RELATIVE_URL = re.compile(r"\.{0,2}/|[^\s?]*\?|[\w./-]+\.(?:json|html?|php)$")
_TOKEN_NAME = re.compile(r"cursor|token|after|marker|continuation|scroll|bookmark|offset")
_CURSOR_PARAMETER = re.compile(
    r"\w*cursor\w*|\w*(?:page|pagination|next|continuation)token|(?:starting)?after|marker"
)
_OFFSET_PARAMETER = re.compile(r"\w*(?:offset|skip)|start(?:at|index|row)?|from")
_NUMBER_PARAMETER = re.compile(rf"p|\w*page(?:no|num|number|index)?(?<!perpage)|{_OFFSET_PARAMETER.pattern}")
_SELF_NAMING_MEMBER = re.compile(r"cursor(?:mark)?|pagetoken|continuation(?:token)?|after|marker|page|offset")
_MEMBER_NAME = re.compile(r"[^\W\d][\w-]*")
_END_VALUES: tuple[object, ...] = (None, False, "", "0", -1, "-1", [], {})


class NextPageLink(Struct, array_like=True, gc=False):
    """A listing's next page, or the reason why it cannot be requested."""

    url: str = ""
    error: str = ""
    is_counted: bool = False
    """Whether `url` only has the next number, and the page does not say that it exists."""
    expects_json: bool = False
    """Whether the listing is JSON."""


def find_next_pages(
    page: Page, selectors: Sequence[Selectors], link_header: str, *, follows_links: bool
) -> list[NextPageLink]:
    """Return the pages that continue `page`, by the `next` of each objective's `selectors`.

    Failing that, a JSON page is continued by `link_header` if there are selectors or the crawl
    `follows_links`, and in the latter case by its envelope too, unless a `next` is written.
    """
    paginated = [item.templates for item in selectors if any(template.next for template in item.templates)]
    if not (paginated or page.json):
        return []
    try:
        with cpu_deadline.limit(MAX_CPU_SECONDS_PER_PAGE):
            links = [link for templates in paginated if (link := find_selected_link(page, templates))]
    except (SelectorTimeoutError, etree.XPathEvalError) as error:
        links = [NextPageLink(error=f"the evaluation of `next` failed with {error!r}")]
    if page.json is None or any(link.url for link in links) or not (selectors or follows_links):
        return links
    if link := _find_header_link(page, link_header):
        return [link]
    if paginated or not follows_links or (path := find_next_path(page.json.data)) is None:
        return links
    link = _find_link(page, NextPage(select=path), is_json=True)
    return [link] if link and (link.url or has_items(page.json.data)) else []


def _find_header_link(page: Page, link_header: str) -> NextPageLink | None:
    """Return the target of `rel=next` in the value of a `Link` header (RFC 8288), if it has one."""
    for link in _HEADER_LINK.finditer(link_header):
        relations = (
            match["quoted"] or match["bare"] or "" for match in _RELATION.finditer(link["parameters"])
        )
        if "next" in " ".join(relations).lower().split():
            return _make_link(page, make_absolute_url(page.url, link["target"]))
    return None


def find_selected_link(page: Page, templates: Sequence[Template]) -> NextPageLink | None:
    """Return the next page by the first of `templates` whose `next` gives one."""
    for template in templates:
        if template.next is None or (template.site and not is_on_site(page.url, template.site)):
            continue
        rule, is_json = template.next, template.is_json
        if not all(_select(condition, page, is_json=is_json) for condition in template.when):
            continue
        if rule.condition and all(map(_is_end, _select(rule.condition, page, is_json=is_json))):
            continue
        if link := (
            _find_link(page, rule, is_json=is_json) if rule.select else _count_on(page, template, rule)
        ):
            return link
    return None


def _find_link(page: Page, rule: NextPage, *, is_json: bool) -> NextPageLink | None:
    """Return the page whose URL or cursor `rule.select` selects, or None at the end of the listing."""
    selector = rule.select or ""
    values = (get_link_target(value) or value for value in _select(selector, page, is_json=is_json))
    if (value := next((value for value in values if not _is_end(value)), None)) is None:
        return None
    if isinstance(value, bool | dict | list):
        return NextPageLink(
            error=f"`next` selects {format_text(value):.100}, which is neither a URL nor a cursor"
        )
    text, member_names = format_text(value), _MEMBER_NAME.findall(selector)
    if _ABSOLUTE_URL.match(text):
        return _make_link(page, text)
    if rule.parameter:
        return _make_link(page, _set_parameter(page.url, rule.parameter, text))
    if _RELATIVE_URL.match(text) and not (member_names and _TOKEN_NAME.search(member_names[-1].lower())):
        return _make_link(page, make_absolute_url(page.base_url, text))
    advice = f'name its query parameter: `next: {{"select": "{selector}", "parameter": NAME}}`'
    if (parameter := _infer_parameter(page.url, member_names, text)) is None:
        return NextPageLink(error=f"{selector} selects the cursor {text!r:.60}, not a URL; {advice}")
    return _make_link(page, _set_parameter(page.url, parameter, text)) or NextPageLink(
        error=f"the cursor sent as {parameter!r} came back; unless the list ends here, {advice}"
    )


def _select(selector: str, page: Page, *, is_json: bool) -> list[Any]:
    """Return the values of `selector`. One that is valid as CSS and as JSONPath is tried as both on HTML."""
    values: list[Any] = []
    if page.json is None and is_valid_html_selector(selector):
        compiled = CompiledSelector(selector)
        for match in compiled.find_matches(page.tree):
            if isinstance(match, str):
                values.append(compiled.read_text(match, page.base_url))
            elif hrefs := match.xpath("descendant-or-self::*/@href | ancestor::a/@href"):
                values.append(make_absolute_url(page.base_url, hrefs[0]))
            else:
                values.append(match.get("value") or match.get("content") or _get_token_text(compiled, match))
    path = expand_json_path(selector, "$")
    if not values and (page.json or is_json or is_json_path(selector)) and is_valid_json_path(path):
        return select_page_values(path, page)
    return values


def _get_token_text(selector: CompiledSelector, element: Any) -> str:
    """Return the text of `element` if it may be a cursor. A disabled link or a button has only a label."""
    text = selector.read_text(element, base_url="")
    return text if element.tag not in ("a", "button") and re.fullmatch(r"\S*\d\S*", text) else ""


def _is_end(value: Any) -> bool:
    """Return whether `value` says that there is no next page. A disabled link has a script as its URL."""
    return value in _END_VALUES or (isinstance(value, str) and value.lower().startswith("javascript:"))


def _infer_parameter(url: str, member_names: list[str], token: str) -> str | None:
    """Return the query parameter that takes `token`, if `url` or the name of its member leaves no doubt."""
    names = [name for name in member_names if simplify_name(name) != "next"]
    name = re.sub(r"(?i)^next[_-]?(.)", lambda match: match[1].lower(), names[-1]) if names else ""
    parameters = [parameter for parameter, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True)]
    is_numeric = token.isdecimal()
    for candidates in (
        [parameter for parameter in parameters if simplify_name(parameter) == simplify_name(name) != "token"],
        [parameter for parameter in parameters if _CURSOR_PARAMETER.fullmatch(simplify_name(parameter))],
        [name]
        if _SELF_NAMING_MEMBER.fullmatch(simplify_name(name)) and (is_numeric or name != "page")
        else [],
        [
            parameter
            for parameter in parameters
            if is_numeric and _NUMBER_PARAMETER.fullmatch(simplify_name(parameter))
        ],
    ):
        if candidates:
            return candidates[0] if len(candidates) == 1 else None
    return None


def _count_on(page: Page, template: Template, rule: NextPage) -> NextPageLink | None:
    """Return the URL with the next page number or offset in `rule.parameter`, unless `page` has no item."""
    # A filter must not end the listing, or shorten the step of an offset.
    each = re.sub(r"\[\s*\?.*", "[*]", template.each or "$")
    if page.json or template.is_json:
        values = _select(each, page, is_json=True)
        items = (
            values[0] if len(values) == 1 and isinstance(values[0], list) and each[-1] not in "]*" else values
        )
    else:
        items = CompiledSelector(template.each or "/*").find_matches(page.tree)
    if not items:
        return None
    parameter = rule.parameter or ""
    is_offset = _OFFSET_PARAMETER.fullmatch(simplify_name(parameter)) is not None
    current = dict(parse_qsl(urlsplit(page.url).query)).get(parameter, "0" if is_offset else "1")
    if not re.fullmatch(r"[0-9]{1,18}", current):
        return NextPageLink(
            error=f"`next` counts in {parameter!r}, but its value {current!r:.60} is not a number"
        )
    step = rule.step or (len(items) if is_offset else 1)
    link = _make_link(page, _set_parameter(page.url, parameter, str(int(current) + step)))
    return link and replace(link, is_counted=True)


def _set_parameter(url: str, name: str, value: str) -> str:
    """Return `url` with `name=value` in place of that parameter. The others keep their order and spelling."""
    address, _, query = url.partition("#")[0].partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    names = [unquote_plus(pair.partition("=")[0]) for pair in pairs]
    index = names.index(name) if name in names else len(pairs)
    written_name = pairs[index].partition("=")[0] if name in names else quote(name, safe="[]$")
    pairs[index : index + 1] = [f"{written_name}={quote(value, safe='')}"]
    return f"{address}?{'&'.join(pairs)}"


def _make_link(page: Page, absolute_url: str) -> NextPageLink | None:
    """Return a link to `absolute_url`, or None if that is `page` itself."""
    if (url := normalize_url(page.url, absolute_url, keeps_routes=page.keeps_routes)) is None:
        return NextPageLink(
            error=f"{absolute_url!r:.100} is not an http(s) URL of at most {MAX_URL_LENGTH} characters"
        )
    return None if url == page.url else NextPageLink(url, expects_json=page.json is not None)
