"""Finds the values that a JSONPath selects in a JSON response, or in the JSON of an HTML page."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trailhound.extraction.query import cpu_deadline
from trailhound.spec.json_paths import compile_json_path
from trailhound.web.html.page import Page


class JsonRoot(NamedTuple):
    """A value that `$` may stand for."""

    data: Any
    has_spaces: bool
    """Whether its source has a space after each `:`, so that quotes can be written in the same way."""


def iter_root_groups(page: Page) -> Iterator[list[JsonRoot]]:
    """Yield the interpretations of `$` on `page`, in the order in which a path tries them.

    On a JSON page it is the document, and then each line of JSON Lines. On an HTML page it is each embedded
    value, each entity (a member of an array or of `@graph`), the array of those entities, and lastly an
    object of the values by script id and variable name.
    """
    if document := page.json:
        has_spaces = _has_spaces(document.text)
        yield [JsonRoot(document.data, has_spaces)]
        if document.is_lines:
            yield [JsonRoot(line, has_spaces) for line in document.data]
    elif embedded := page.embedded_json:
        roots = [JsonRoot(value.data, _has_spaces(value.text)) for value in embedded]
        yield roots
        entities = [
            JsonRoot(entity, root.has_spaces) for root in roots for entity in _list_entities(root.data)
        ]
        yield entities
        yield [JsonRoot([entity.data for entity in entities], roots[0].has_spaces)]
        yield [JsonRoot({value.name: value.data for value in embedded if value.name}, roots[0].has_spaces)]


def _list_entities(data: Any) -> list[Any]:
    members = data.get("@graph") if isinstance(data, dict) else data
    return members if isinstance(members, list) else [data]


def _has_spaces(text: str) -> bool:
    index = text.find('":')
    return index >= 0 and text[index + 2 : index + 3] == " "


def select_values(selector: str, data: Any) -> list[Any]:
    """Return the values that the JSONPath `selector` selects in `data`, subject to `cpu_deadline`."""
    query = compile_json_path(selector)
    if ".." not in selector:
        return query.findall(data)
    # Repeated descendant segments take polynomial time.
    return [node.value for node in query.finditer(data) if cpu_deadline.check()]


def select_page_values(selector: str, page: Page) -> list[Any]:
    """Return what `selector` selects under the first interpretation of `$` in which it selects anything."""
    for roots in iter_root_groups(page):
        if values := [value for root in roots for value in select_values(selector, root.data)]:
            return values
    return []
