"""Finds the JSON in the scripts of an HTML page. No script is run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lxml import etree

from trailhound.web.json.values import decode_value, replace_unpaired_surrogates

_WRAPPER = re.compile(r"(?:\s|<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)*")
_ASSIGNMENT = re.compile(
    r"""(?:(?<![\w$])(?P<name>[\w$]+)|\[["'](?P<key>[\w$-]+)["']\])\s*=\s*"""
    r"""(?:(?=\{\s*"|\[\s*[\[{])|(?P<call>JSON\.parse\(\s*)(?=["']))"""
)
_STRING_LITERAL = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_JAVASCRIPT_ESCAPE = re.compile(r'\\x(?P<code>[0-9a-fA-F]{2})|\\(?P<literal>[^"\\/bfnrtu])|\\.|(?P<quote>")')
_MAX_FAILURES_PER_SCRIPT = 100
"""Each failure costs time in proportion to the script's length, and bundles have many object literals."""


class EmbeddedJson(NamedTuple):
    """One JSON value of a page."""

    name: str
    """The `id` of its script or the name of its variable, or ""."""
    data: Any
    text: str


def find_embedded_json(tree: etree._Element) -> list[EmbeddedJson]:
    """Return the valid JSON of JSON-LD, of other JSON scripts and of assignments such as `window.X = {}`."""
    found: list[EmbeddedJson] = []
    for script in tree.iter("script"):
        text = replace_unpaired_surrogates(script.text or "")
        if "json" not in script.get("type", "").lower():
            found += _iter_assigned_values(text)
        elif wrapper := _WRAPPER.match(text):
            with suppress(ValueError):
                found.append(EmbeddedJson(script.get("id", ""), decode_value(text, wrapper.end())[0], text))
    return found


def _iter_assigned_values(script: str) -> Iterator[EmbeddedJson]:
    position = failure_count = 0
    while failure_count < _MAX_FAILURES_PER_SCRIPT and (match := _ASSIGNMENT.search(script, position)):
        position = match.end()
        try:
            if match["call"] and (literal := _STRING_LITERAL.match(script, position)):
                text, position = _decode_string_literal(literal[0]), literal.end()
                data = decode_value(text)[0]
            else:
                data, position = decode_value(script, position)
                text = script[match.end() : position]
        except ValueError:
            failure_count += 1
        else:
            yield EmbeddedJson(match["name"] or match["key"], data, text)


def _decode_string_literal(literal: str) -> str:
    """Return the value of a JavaScript string `literal`, ready to be decoded as JSON."""

    def convert_escape(match: re.Match[str]) -> str:
        if match["code"]:
            return f"\\u00{match['code']}"
        return '\\"' if match["quote"] else match["literal"] or match[0]

    as_json = replace_unpaired_surrogates(f'"{_JAVASCRIPT_ESCAPE.sub(convert_escape, literal[1:-1])}"')
    return replace_unpaired_surrogates(decode_value(as_json)[0].strip())
