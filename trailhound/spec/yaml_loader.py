"""Parses YAML with limits on size and depth, no duplicate keys, and few implicit type conversions."""

import re
from typing import Any, ClassVar

import yaml

from trailhound.errors import InputError

_MAX_DEPTH = 100
_NODE_OVERHEAD = 16
"""The size charged for a node in addition to its characters, which limits the number of empty nodes."""

# PyYAML follows YAML 1.1, which reads NO as false, 010 as 8, 1:30 as 90 and 2024-01-02 as a date.
# With these patterns they all remain strings.
_IMPLICIT_TYPE_PATTERNS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _StrictLoader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(rf"({pattern})\Z"))
            for tag, pattern in _IMPLICIT_TYPE_PATTERNS.items()
        ]
    }


def parse_yaml(text: str, *, max_size: int) -> Any:
    """Parse `text`, or raise InputError. `max_size` limits the document with its aliases expanded."""
    try:
        _check_limits(text, max_size)
        loader = _StrictLoader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _reject_duplicate_keys(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        message = ", ".join(filter(None, [error.context, error.problem]))
        raise _make_error(error.problem_mark, f"not valid YAML: {message}") from None
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None


def _check_limits(text: str, max_size: int) -> None:
    """Check the depth and expanded size on the event stream, as building the tree could overflow."""
    size = 0
    sizes_by_anchor: dict[str | None, int] = {}
    node_stack: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _StrictLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes_by_anchor[event.anchor] = _NODE_OVERHEAD + len(event.value)
            size += sizes_by_anchor[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            node_stack.append((event.anchor, size))
            sizes_by_anchor[event.anchor] = max_size  # An alias inside its own anchor expands infinitely.
            size += _NODE_OVERHEAD
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = node_stack.pop()
            sizes_by_anchor[anchor] = size - size_before
        elif isinstance(event, yaml.AliasEvent):
            size += sizes_by_anchor.get(event.anchor, 0)
        if len(node_stack) > _MAX_DEPTH:
            raise _make_error(event.start_mark, f"YAML nesting exceeds the maximum depth of {_MAX_DEPTH}")
        if size > max_size:
            raise _make_error(
                event.start_mark, f"with aliases expanded, the document exceeds {max_size // 2**20} MiB"
            )


def _reject_duplicate_keys(node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _reject_duplicate_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen_keys = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _make_error(key.start_mark, f"a key must be text, not a {type(key).__name__}")
            if key.value in seen_keys:
                raise _make_error(key.start_mark, f"the key {key.value[:100]!r} is given twice")
            seen_keys.add(key.value)
            _reject_duplicate_keys(value)


def _make_error(mark: Any, message: str) -> InputError:
    return InputError(f"line {mark.line + 1}: {message}")
