"""Reads the entities that a page declares in JSON-LD, microdata and OpenGraph tags."""

import html
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from trailhound.web.html.visible_text import Element, collapse_whitespace

_MAX_DEPTH = 12
_MAX_SCRIPT_LENGTH = 2_000_000
_MAX_ENTITIES = 2000
_CONTAINER_PROPERTIES = ("@graph", "mainEntity", "itemListElement", "item", "about", "object")
_NAME_PROPERTIES = ("name", "headline", "brand", "author")
_OPEN_GRAPH_PROPERTIES = {
    "og:title": "name",
    "og:image": "image",
    "og:description": "description",
    "og:price:amount": "offers.price",
    "product:price:amount": "offers.price",
    "og:price:currency": "offers.priceCurrency",
    "product:price:currency": "offers.priceCurrency",
    "product:brand": "brand",
    "article:published_time": "datePublished",
}


class Entity(Struct):
    """One thing that the markup describes."""

    types: frozenset[str]
    """The schema.org types, in lower case."""
    properties: dict[str, list[str]]
    """The distinct values by dotted path, such as `offers.price`."""
    is_open_graph: bool = False

    def get_values(self, *paths: str) -> list[str]:
        """Return the values of `paths` in that order. A path also matches the `name` of an object there."""
        keys = (key for path in paths for key in (path, f"{path}.name"))
        return [value for key in keys for value in self.properties.get(key, ())]


def find_entities(tree: Element) -> list[Entity]:
    """Return the top-level entities of the page, and the members of its lists."""
    documents = [*_iter_json_documents(tree), *_read_microdata_items(tree)]
    entities = [entity for document in documents for entity in _iter_entities(document, depth=0)]
    return [*entities[:_MAX_ENTITIES], *_read_open_graph(tree)]


def _iter_json_documents(tree: Element) -> Iterator[Any]:
    """Yield the objects of each JSON-LD script. An invalid script does not hide the others."""
    for script in tree.iterfind(".//script[@type='application/ld+json']"):
        if script.text and len(script.text) <= _MAX_SCRIPT_LENGTH:
            from extruct.jsonld import JsonLdExtractor  # Slow to import.

            with suppress(ValueError, RecursionError):
                yield from JsonLdExtractor().extract_items(script)


def _read_microdata_items(tree: Element) -> list[Any]:
    """Return each top-level `itemscope` in the form of JSON-LD, or [] if the items are malformed."""
    if tree.find(".//*[@itemscope]") is None:
        return []
    from extruct.w3cmicrodata import MicrodataExtractor

    try:
        return [_convert_item(item) for item in MicrodataExtractor().extract_items(tree, base_url="")]
    except ValueError, RecursionError:
        return []


def _convert_item(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_convert_item, value))
    if not isinstance(value, dict):
        return value
    properties = {
        name: _convert_item(member)
        for name, member in value.get("properties", {}).items()
        # The value of a link is its `href`, although pages use links for names too.
        if not (name in _NAME_PROPERTIES and str(member).startswith(("http://", "https://", "/")))
    }
    return properties | {"@type": value.get("type", "")}


def _iter_entities(value: Any, depth: int) -> Iterator[Entity]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for member in value:
            yield from _iter_entities(member, depth + 1)
    elif isinstance(value, dict):
        declared = value.get("@type", [])
        names = declared if isinstance(declared, list) else [declared]
        if types := frozenset(str(name).rpartition("/")[2].lower() for name in names):
            properties: dict[str, list[str]] = {}
            _flatten_properties(value, "", properties)
            yield Entity(types, properties)
        for name in _CONTAINER_PROPERTIES:
            yield from _iter_entities(value.get(name), depth + 1)


def _flatten_properties(value: Any, path: str, properties: dict[str, list[str]]) -> None:
    if isinstance(value, dict) and path.count(".") < 4:
        for name, member in value.items():
            if not name.startswith("@") and name not in _CONTAINER_PROPERTIES:
                _flatten_properties(member, f"{path}.{name}" if path else name, properties)
    elif isinstance(value, list):
        for member in value[:100]:
            if not isinstance(member, list):
                _flatten_properties(member, path, properties)
    elif type(value) in (str, int, float) and (text := collapse_whitespace(html.unescape(str(value)))):
        properties[path] = list(dict.fromkeys([*properties.get(path, ()), text]))


def _read_open_graph(tree: Element) -> list[Entity]:
    tags = {meta.get("property", ""): meta.get("content", "").strip() for meta in tree.iter("meta")}
    properties = {path: [tags[name]] for name, path in _OPEN_GRAPH_PROPERTIES.items() if tags.get(name)}
    declared_type = tags.get("og:type", "").lower().removeprefix("og:")
    return [Entity(frozenset([declared_type]), properties, is_open_graph=True)] if declared_type else []
