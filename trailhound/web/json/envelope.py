"""Reads the envelope of an API response: the members around its items that report errors and pagination."""

import re
from collections.abc import Iterator
from typing import Any

from trailhound.spec.json_paths import format_member_step
from trailhound.web.json.values import format_text

_MAX_ENVELOPE_DEPTH = 5
_MAX_MESSAGE_LENGTH = 200
_ERROR_NAME = re.compile(r"err(?:ors?)?(?:message|msg|code|description)?|exception|fault")
_STATUS_NAME = re.compile(r"(?:http)?status(?:code)?|code|stat|result")
_REQUEST_NAME = re.compile(
    r"(?:request|trace|correlation)(?:id)?|timestamp|took|elapsed\w*|(?:generated|server)(?:at|time)?"
)
_MESSAGE_NAME = re.compile(
    r"success|ok|message|msg|details?|reason|description|title|type|path|instance|retry\w*|meta|extensions"
    r"|documentation(?:url)?|(?:api)?version|jsonrpc|warnings?"
)
_PAGINATION_NAME = re.compile(
    r"(?:odata)?(?:has|is)?(?:next|prev(?:ious)?|more|last|first)(?:page)?(?:ur[il]|link|href|offset|token)?"
    r"|\w*cursor\w*|(?:continuation|pagination|page)token|pag(?:ing|ination)|page(?:s|size|info|number|count)?"
    r"|(?:current|per|total)pages?|links|(?:response)?meta(?:data)?|offset|start|skip|limit|after|before|self"
)
_COUNT_NAME = re.compile(r"total\w*|num(?:found|results|hits)|count|size|success|ok|object|kind")
_NEXT_NAME = re.compile(
    r"(?:odata)?next(?:page)?(?:url|uri|link|href|cursor|token|offset)?|nextrecordsurl|nextcursormark"
)
_PAGINATION_PARENT = re.compile(
    r"|links|pag(?:es?|ing|ination)|pageinfo|info|(?:response)?meta(?:data)?|cursors?"
)
_ERROR_STATUS = re.compile(r"error|fail(?:ed|ure)?|[45]\d\d", re.IGNORECASE)
_URL_VALUE = re.compile(r"://|^[/?]")
_URL_NAME = re.compile(r"\w*(?:url|uri|href|link)s?")
_NON_PAGE_NAME = re.compile(r"image|img|avatar|thumb|icon|logo|photo|picture|^context$|^schema$")


def simplify_name(name: str) -> str:
    """Return `name` in lower case without punctuation, so that `next_page` equals `nextPage`."""
    return re.sub(r"[\W_]+", "", name).lower()


def has_items(data: Any, depth: int = 0) -> bool:
    """Return whether `data` is a non-empty array, or has an array of objects outside any other array."""
    if isinstance(data, list):
        return bool(data) and (depth == 0 or isinstance(data[0], dict | list))
    is_searchable = isinstance(data, dict) and depth < _MAX_ENVELOPE_DEPTH
    return is_searchable and any(has_items(child, depth + 1) for child in data.values())


def is_listing(data: Any) -> bool:
    """Return whether `data` has an array beside the name of its next page, or is only a wrapper for arrays.

    An object with values of its own, such as a product with its variants, is not a listing.
    """
    if not isinstance(data, dict):
        return isinstance(data, list)
    if not any(True for _ in iter_item_lists(data)):
        return False
    names = [simplify_name(name) for name, value in data.items() if not isinstance(value, dict | list)]
    return find_next_path(data) is not None or all(map(_is_envelope_name, names))


def _is_envelope_name(name: str) -> bool:
    patterns = (_PAGINATION_NAME, _COUNT_NAME, _REQUEST_NAME, _STATUS_NAME)
    return any(pattern.fullmatch(name) for pattern in patterns)


def remove_envelope(data: Any) -> Any:
    """Return a listing without the members that differ between two requests for the same items."""
    return _remove_envelope_members(data) if is_listing(data) else data


def _remove_envelope_members(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        name: _remove_envelope_members(member)
        for name, member in value.items()
        if not _is_envelope_member(simplify_name(name), member)
    }


def _is_envelope_member(name: str, value: Any) -> bool:
    if has_items(value, depth=1) or not (_PAGINATION_NAME.fullmatch(name) or _REQUEST_NAME.fullmatch(name)):
        return False
    if isinstance(value, dict):
        return get_link_target(value) is not None
    # These may also name a person or a date.
    is_data = name in ("first", "last", "start") and isinstance(value, str) and not _URL_VALUE.search(value)
    return not is_data


def iter_item_lists(data: Any, depth: int = 0) -> Iterator[list[Any]]:
    """Yield the arrays of `data` that are in no other array."""
    if isinstance(data, list):
        yield data
    elif isinstance(data, dict) and depth < _MAX_ENVELOPE_DEPTH:
        for child in data.values():
            yield from iter_item_lists(child, depth + 1)


def find_error_message(data: Any) -> str | None:
    """Return the message of a response that reports an error and has no data, or None for any other."""
    if not isinstance(data, dict):
        return None
    members = {simplify_name(name): value for name, value in data.items() if not _is_empty(value)}
    has_error = any(
        (_ERROR_NAME.fullmatch(name) and value not in (False, "0"))
        or (name in ("success", "ok") and value is False)
        or (
            _STATUS_NAME.fullmatch(name)
            and isinstance(value, str | int)
            and _ERROR_STATUS.fullmatch(str(value))
        )
        for name, value in members.items()
    )
    if not has_error or any(
        not (_is_envelope_name(name) or _ERROR_NAME.fullmatch(name) or _MESSAGE_NAME.fullmatch(name))
        or (has_items(value, depth=1) and not _ERROR_NAME.fullmatch(name) and name != "details")
        for name, value in members.items()
    ):
        return None
    return format_text(data)[:_MAX_MESSAGE_LENGTH]


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return value is None or value in ("", [])


def find_next_path(data: Any) -> str | None:
    """Return the JSONPath of the member that names a listing's next page, even if it is null here.

    Return None if there is none. A URL is preferred to a cursor.
    """
    if not isinstance(data, dict):
        return None
    candidates = list(_iter_next_members(data, "$", parent_name="", depth=0))
    if not candidates or not any(True for _ in iter_item_lists(data)):
        return None
    return min(candidates, key=lambda candidate: not _URL_VALUE.search(str(candidate[1])))[0]


def _iter_next_members(
    data: dict[str, Any], path: str, parent_name: str, depth: int
) -> Iterator[tuple[str, Any]]:
    is_envelope = _PAGINATION_PARENT.fullmatch(parent_name) or any(
        isinstance(value, list) and has_items(value, depth=1) for value in data.values()
    )
    for name, value in data.items():
        member_path, simple_name = path + format_member_step(name), simplify_name(name)
        if is_envelope and _NEXT_NAME.fullmatch(simple_name):
            if not isinstance(value, bool | list | dict) or get_link_target(value):
                yield member_path, get_link_target(value) or value
        elif isinstance(value, dict) and depth < _MAX_ENVELOPE_DEPTH:
            yield from _iter_next_members(value, member_path, simple_name, depth + 1)


def get_link_target(value: Any) -> str | None:
    """Return the URL of a link object such as `{"href": "/a"}`, or None if `value` is not one."""
    targets = [value.get(name) for name in ("href", "url", "uri", "link")] if isinstance(value, dict) else []
    return next((target for target in targets if isinstance(target, str)), None)


def iter_hrefs(data: Any, name: str = "") -> Iterator[str]:
    """Yield the absolute URLs in `data`, and the paths in members such as `href`, but no pictures."""
    if isinstance(data, str):
        is_url = data.startswith(("http://", "https://")) or (data[:1] == "/" and _URL_NAME.fullmatch(name))
        if is_url and " " not in data and "{" not in data:
            yield data
    elif isinstance(data, list):
        for member in data:
            yield from iter_hrefs(member, name)
    elif isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, str | list | dict) and not _NON_PAGE_NAME.search(key := simplify_name(key)):
                yield from iter_hrefs(value, key)
