"""Views JSON as tables: the collections of items in a document, and the paths to each item's values."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trailhound.spec.json_paths import format_member_step, format_string_literal

_ITEM_STEP = re.compile(r"(?:\[\*|=='[^']*')\]$")
_HEADER_NAMES = ("columns", "fields", "headers", "header")
_MAX_COLLECTION_DEPTH = 16
_MAX_COLUMN_DEPTH = 6
_MAX_INDEXED_MEMBERS = 3
_MAX_ROW_LENGTH = 100
_MIN_MAP_SIZE = 2


class Column(NamedTuple):
    """The way from an item to one of its values."""

    path: str
    """A JSONPath that starts with `@`."""
    names: tuple[str, ...]
    """The member names on the path."""
    index_count: int = 0
    """The number of array indexes on the path."""


def find_collections(roots: list[Any]) -> dict[str, list[Any]]:
    """Return the values by the JSONPath that selects them, outermost first.

    The paths are `$`, those to the members of arrays and of maps by id, and those to nested objects that
    have a JSON-LD `@type`. An array with several types has a path for each.
    """
    collections: dict[str, list[Any]] = {}
    level = {"$": roots}
    for _ in range(_MAX_COLLECTION_DEPTH):
        children: dict[str, list[Any]] = {}
        for path, values in level.items():
            if path == "$" or _ITEM_STEP.search(path) or any("@type" in value for value in values):
                collections[path] = values
            for value in values:
                for step, child in _iter_children(value):
                    if isinstance(child, dict | list):
                        children.setdefault(path + step, []).append(child)
        level = children
    return collections


def _iter_children(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        has_several_types = len(set(map(format_type_filter, value))) > 1
        yield from ((format_type_filter(member) if has_several_types else "[*]", member) for member in value)
    elif isinstance(value, dict):
        is_map = _is_map_by_id(value)
        yield from (("[*]" if is_map else format_member_step(name), member) for name, member in value.items())


def format_type_filter(value: Any) -> str:
    """Return the step that selects objects with the JSON-LD or GraphQL type of `value`, or else `[*]`."""
    for name in ("@type", "__typename"):
        if isinstance(value, dict) and isinstance(value.get(name), str):
            return f"[?@{format_member_step(name)}=={format_string_literal(value[name])}]"
    return "[*]"


def _is_map_by_id(value: dict[str, Any]) -> bool:
    """Return whether the members of `value` are items: objects whose names are ids or among their values."""
    members = [(name, member) for name, member in value.items() if isinstance(member, dict)]
    id_count = sum(1 for name, member in members if any(map(str.isdigit, name)) or name in member.values())
    return id_count >= _MIN_MAP_SIZE and 2 * id_count > len(value)


def find_header(data: Any, rows: list[Any]) -> list[str]:
    """Return the names of the cells of `rows`, from a member of `data` such as `columns`, or else []."""
    if not isinstance(data, dict) or not all(isinstance(row, list) for row in rows):
        return []
    for member in (data.get(name) for name in _HEADER_NAMES):
        if isinstance(member, list) and all(len(row) == len(member) for row in rows):
            names = [cell.get("name") if isinstance(cell, dict) else cell for cell in member]
            if all(isinstance(name, str) for name in names):
                return list(map(str, names))
    return []


def read_cells(row: list[Any], header: list[str]) -> dict[Column, Any]:
    """Return the non-null values of `row` by column, with the names in `header`."""
    return {
        Column(f"@[{index}]", (name,)): row[index]
        for index, name in enumerate(header)
        if row[index] is not None
    }


def read_columns(item: Any) -> dict[Column, Any]:
    """Return the non-null values in `item`, including arrays and objects, by column."""
    return dict(_iter_columns(item, Column("@", ()), depth=0))


def _iter_columns(value: Any, column: Column, depth: int) -> Iterator[tuple[Column, Any]]:
    if value is None or depth > _MAX_COLUMN_DEPTH:
        return
    yield column, value
    path, names, index_count = column
    if isinstance(value, dict):
        for name, member in value.items():
            child = Column(path + format_member_step(name), (*names, name), index_count)
            yield from _iter_columns(member, child, depth + 1)
    elif isinstance(value, list) and value:
        for index, member in enumerate(value[: _MAX_INDEXED_MEMBERS if depth else _MAX_ROW_LENGTH]):
            yield from _iter_columns(member, Column(f"{path}[{index}]", names, index_count + 1), depth + 1)
        if depth and all(isinstance(member, dict) for member in value):
            for name in value[0]:
                values = [member[name] for member in value if member.get(name) is not None]
                yield Column(f"{path}[*]{format_member_step(name)}", (*names, name), index_count), values
