"""JSONPath selectors (RFC 9535), and the shorthands that users write for them."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathQuery

MAX_JSON_DEPTH = 200
"""A document whose arrays and objects are nested deeper is not read."""

_EXPLICIT_PATH = re.compile(r"\$|@(?:[.\[]|$)")
_SHORTHAND_NAME = re.compile(r"[^\W\d]\w*")
_LEADING_NAME = re.compile(r"[\w@][\w@-]*(?:[ :][\w-]+)*(?=[.\[]|$)")
_DOTTED_NAME = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?P<bracket>[\[\]])|(?P<dots>\.\.?)(?P<name>[\w@$][\w@$:-]*)"""
)


def is_json_path(selector: str) -> bool:
    """Return whether `selector` starts as only a JSONPath does: with `$`, `@.` or `@[`, or is `@`."""
    return _EXPLICIT_PATH.match(selector) is not None


def expand_json_path(selector: str, root: str) -> str:
    """Return a path such as `price.amount` with the identifier `root` (`$` or `@`) before it.

    Return any other `selector` unchanged.
    """
    selector = selector.strip()
    if is_json_path(selector):
        return selector
    if name := _LEADING_NAME.match(selector):
        return root + _format_written_name(name[0]) + selector[name.end() :]
    return root + selector if re.match(r"\.\.?[\w@*]|\[[\d*?'\"-]", selector) else selector


def format_member_step(name: str) -> str:
    """Return the step that selects the member `name`: `.name`, or `['first name']`."""
    if _SHORTHAND_NAME.fullmatch(name):
        return f".{name}"
    return f"[{format_string_literal(name)}]"


def format_string_literal(text: str) -> str:
    escaped = re.sub(r"['\\]", r"\\\g<0>", text)
    return "'" + re.sub(r"[\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "'"


@lru_cache(maxsize=1024)
def compile_json_path(selector: str) -> JSONPathQuery:
    """Return the query for `selector`, in which `@` may be the root. Raise ValueError if it is invalid."""
    from jsonpath_rfc9535 import JSONPathError  # Imported lazily: most specs have no JSONPath.

    if not is_json_path(selector):
        raise ValueError(f"{selector[:200]!r} is not valid JSONPath, such as '$.items[*]' or 'price.amount'")
    try:
        return _create_environment().compile("$" + _quote_dotted_names(selector[1:]))
    except JSONPathError as error:
        raise ValueError(f"{selector[:200]!r} is not valid JSONPath ({error.args[0]})") from None


@cache
def _create_environment() -> JSONPathEnvironment:
    from jsonpath_rfc9535 import JSONPathEnvironment

    # The documents of an HTML page are wrapped in one more array or object.
    return JSONPathEnvironment(max_recursion_depth=MAX_JSON_DEPTH + 2, composite_types="strict")


def _quote_dotted_names(steps: str) -> str:
    """Put brackets around the names that RFC 9535 does not allow after a dot, as in `.@type` and `.0`."""
    depth = 0

    def rewrite_match(match: re.Match[str]) -> str:
        nonlocal depth
        if match["bracket"]:
            depth += 1 if match["bracket"] == "[" else -1
        # In a filter, `.5` is part of a number.
        if not match["name"] or (depth and match["name"][0].isdigit()):
            return match[0]
        step = _format_written_name(match["name"])
        return step if match["dots"] == "." else f"..{step.removeprefix('.')}"

    return _DOTTED_NAME.sub(rewrite_match, steps)


def _format_written_name(name: str) -> str:
    """Return the step for `name`. A number may be an index or a member's name."""
    return f"[{name},'{name}']" if re.fullmatch(r"0|[1-9][0-9]{0,8}", name) else format_member_step(name)
