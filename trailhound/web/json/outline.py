"""Converts JSON to HTML with one paragraph for each item, so that models read it like any other page."""

import html
import re
from collections.abc import Iterator
from typing import Any

from trailhound.web.json.envelope import has_items
from trailhound.web.json.values import format_text

_TITLE_NAMES = ("title", "name", "headline")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def find_title(data: Any) -> str:
    """Return the `title`, `name` or `headline` of an object, or ""."""
    titles = [data.get(name) for name in _TITLE_NAMES] if isinstance(data, dict) else []
    return next((_clean_text(title) for title in titles if isinstance(title, str)), "")


def convert_json_to_html(data: Any) -> str:
    """Return `data` as paragraphs such as `name: Lamp; price.amount: 5`, under the names of its arrays."""
    lists: dict[str, list[Any]] = {}
    elements = [_make_element("p", "; ".join(_iter_pairs(data, "", lists)))]
    for path, items in lists.items():
        elements.append(_make_element("h2", path))
        elements += (_make_element("p", "; ".join(_iter_pairs(item, "", lists=None))) for item in items)
    return f"<html><body><main><article>{''.join(elements)}</article></main></body></html>"


def _iter_pairs(value: Any, path: str, lists: dict[str, list[Any]] | None) -> Iterator[str]:
    """Yield `path: value` for each scalar in `value`. With `lists`, arrays of objects go there instead."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _iter_pairs(member, f"{path}.{name}" if path else name, lists)
    elif isinstance(value, list) and lists is not None and (not path or has_items(value, depth=1)):
        lists[path] = value
    elif isinstance(value, list) and has_items(value, depth=1):
        for index, member in enumerate(value):
            yield from _iter_pairs(member, f"{path}[{index}]", lists)
    elif value is not None and value not in ("", []):
        text = ", ".join(map(format_text, value)) if isinstance(value, list) else format_text(value)
        yield f"{path}: {text}" if path else text


def _make_element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(_clean_text(text))}</{tag}>" if text else ""


def _clean_text(text: str) -> str:
    return " ".join(_CONTROL_CHARACTERS.sub(" ", text).split())
