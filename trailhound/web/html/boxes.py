"""Derives how an element is rendered from its tag, role, classes and CSS declarations."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from trailhound.web.html.code_blocks import GUTTER_NAME
from trailhound.web.html.cookie_notices import NOTICE_NAME
from trailhound.web.html.elements import BLOCK_TAGS, CODE_BLOCK_TAGS, compile_substring_search, make_word_set
from trailhound.web.html.icons import ICON_TAGS, classify_icon_name
from trailhound.web.html.styles import Declarations

PRESERVED_LINES, PANEL, YES_ICON, NO_ICON = "#lines", "#panel", "#yes", "#no"
"""Pseudo-tags in `Box.tags`: text whose newlines are rendered, a tab or accordion panel, and two icons."""

Check = Literal["never", "style", "style_sheet", "cookie_notice", "gutter", "tag", "button", "old_price"]
"""A reason why an element may be invisible or struck through, which depends on its content or context."""

_INVISIBLE_TAGS = make_word_set(
    """annotation audio canvas datalist defs desc head metadata mjx-math noembed noframes rp
    style symbol title video"""
)
_CONDITIONALLY_VISIBLE_TAGS = make_word_set("dialog noscript script svg template")
INLINE_BLOCK_TAGS = make_word_set("button img input optgroup option select text textarea")
"""The controls and images, which always have space around them."""
_SEPARATED_TAGS = make_word_set("del label marquee svg") | INLINE_BLOCK_TAGS
_SPECIAL_TAGS = (
    make_word_set("code iframe math q rt script sub sup td th") | INLINE_BLOCK_TAGS | CODE_BLOCK_TAGS
)
_TAG_ALIASES = {"s": "del", "strike": "del", "strong": "b", "em": "i"}
_TAGS_BY_ROLE = {
    "navigation": "nav",
    "complementary": "aside",
    "contentinfo": "footer",
    "dialog": "dialog",
    "listitem": "li",
    "cell": "td",
    "columnheader": "td",
    "rowheader": "td",
    "gridcell": "td",
    "deletion": "del",
    "superscript": "sup",
    "subscript": "sub",
}
_BLOCK_DISPLAYS = make_word_set("block flex grid list-item table table-row table-cell flow-root")
# Utility classes that are named after their declaration, since their style sheet is usually external.
_DECLARATIONS_BY_CLASS = {
    **{
        prefix + value: ("display", value)
        for prefix in ("", "d-")
        for value in ("block", "flex", "grid", "inline-flex", "inline-block")
    },
    **dict.fromkeys(("flex-col", "flex-column"), ("flex-direction", "column")),
    **dict.fromkeys(("line-through", "text-decoration-line-through"), ("text-decoration", "line-through")),
    **dict.fromkeys(("sr-only", "visually-hidden", "screen-reader-text"), ("position", "absolute")),
    **dict.fromkeys(("whitespace-pre-line", "whitespace-pre-wrap"), ("white-space", "pre-line")),
    "fixed": ("position", "fixed"),
    "select-none": ("user-select", "none"),
}
# The glyph layers of formulas, which also have a MathML or TeX source, and the ligatures of icon fonts.
_GLYPH_CLASS = re.compile(r"katex-html|mathjax_preview|material-(?:icons|symbols)")
_PANEL_CLASS = re.compile(r"tab-?pane|tabs?[-_]*content|accordion[-_]*(?:collapse|panel|content)")
_OLD_PRICE_HINT = re.compile(r"(?<![a-z])(?:price)?(?:old|was|former|previous|compare|str[iu]c?k|crossed)")
_REGION_NAME = re.compile(r"(?<!\S)(?:(?:site|page|global)[-_]?)?(?:(footer)|sidebar)(?!\S)")
# A superset of the names that the patterns for boxes match. It has only literals, which is much faster.
_NAME_HINT = compile_substring_search(
    f"""{NOTICE_NAME.pattern.replace("|", " ")} linen line-n line_n gutter blob-num katex mathjax material-
    tab accordion footer sidebar old was former previous compare strike struck crossed check tick cross times
    xmark icon- fa- bi- lucide-"""
)
_SHORT_NAMES = make_word_set("ln lnt hljs-ln-numbers hljs-ln-n")
_TAGS_BY_ALIGNMENT = {"super": "sup", "sub": "sub"}


class Box(Struct, frozen=True, gc=False):
    """The rendering of an element. It is shared by all elements with the same tag and attributes."""

    tags: tuple[str, ...]
    """The tags whose default rendering it has, outermost first: `("div", "a")` for a link that is a block."""
    is_block: bool = False
    is_separated: bool = False
    """Whether it is inline, but visibly apart from the adjacent text."""
    item_layout: Literal["row", "column"] | None = None
    """The direction of its children, if it is a flex or grid container."""
    is_special: bool = False
    """Whether it generates text, or changes how its text is read."""
    checks: tuple[Check, ...] = ()
    is_transparent: bool = False
    """Whether it has `display: contents`, so that its children are laid out by its parent."""
    visibility: Literal["visible", "hidden"] | None = None
    """Its declared `visibility`, which descendants inherit. None if another property hides it too."""
    hides_text: bool = False
    """Whether it is invisible itself, and is kept only for the descendants that are `visible`."""
    end_tags: tuple[str, ...] = ()
    """`tags` in the order in which they end."""

    def __post_init__(self) -> None:
        force_setattr(self, "end_tags", self.tags[::-1])


@lru_cache(maxsize=16384)
def has_meaningful_name(name: str) -> bool:
    """Return whether the class or id `name` can affect a box."""
    return (
        name in _DECLARATIONS_BY_CLASS or name in _SHORT_NAMES or _NAME_HINT.search(name.lower()) is not None
    )


@lru_cache(maxsize=8192)
def make_box(
    tag: str, names: str, role: str | None, declarations: Declarations, *, is_hidden_inline: bool
) -> Box:
    """Return the box of an element.

    `names` is its meaningful classes and id. `is_hidden_inline` is whether its own attributes hide it.
    """
    names = names.lower()
    if tag in _INVISIBLE_TAGS or (tag in ICON_TAGS and _GLYPH_CLASS.search(names)):
        return Box((tag,), checks=("never",))
    utilities = [_DECLARATIONS_BY_CLASS[name] for name in names.split() if name in _DECLARATIONS_BY_CLASS]
    style = dict([*utilities, *declarations])
    tags = _list_tags(tag, names, role, style)
    return Box(
        tags,
        is_block=tags[0] in BLOCK_TAGS,
        is_separated=not _SEPARATED_TAGS.isdisjoint(tags) or role == "tab" or _is_inline_box(style),
        item_layout=_get_item_layout(style),
        is_special=not _SPECIAL_TAGS.isdisjoint(tags) or PRESERVED_LINES in tags,
        is_transparent=style.get("display") == "contents",
        visibility=_get_visibility(style),
        # A hidden body is always revealed by a script.
        checks=() if tag in ("html", "body") else _list_checks(tag, names, role, style, is_hidden_inline),
    )


def is_hiding_style(style: dict[str, str]) -> bool:
    """Return whether the properties in `style` hide an element."""
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("content-visibility") == "hidden"
    )


def make_invisible_box(box: Box) -> Box:
    """Return a box that has the position of `box` in the text flow, and displays nothing of its own."""
    return Box(("div" if box.is_block else "span",), is_block=box.is_block, hides_text=True)


def _list_tags(tag: str, names: str, role: str | None, style: dict[str, str]) -> tuple[str, ...]:
    display = style.get("display", "")
    if tag in ("div", "span"):
        region = _REGION_NAME.search(names) if tag == "div" else None
        tag = _TAGS_BY_ROLE.get(role or "") or (tag if region is None else "footer" if region[1] else "aside")
    tags = ["span" if tag in ("div", "p") and display == "inline" else _TAG_ALIASES.get(tag, tag)]
    if tags[0] not in BLOCK_TAGS and tag not in ("img", "svg", "br") and display in _BLOCK_DISPLAYS:
        tags.insert(0, "div")
    if "line-through" in style.get("text-decoration", "") and "del" not in tags:
        tags.append("del")
    if tag == "span" and (script_tag := _TAGS_BY_ALIGNMENT.get(style.get("vertical-align", ""))):
        tags.append(script_tag)
    if style.get("white-space", "").startswith(("pre", "break-spaces")) and tag not in CODE_BLOCK_TAGS:
        tags.append(PRESERVED_LINES)
    if role in ("tabpanel", "region") or (names and _PANEL_CLASS.search(names)):
        tags.append(PANEL)
    if names and tag in ICON_TAGS and (is_yes := classify_icon_name(names)) is not None:
        tags.append(YES_ICON if is_yes else NO_ICON)
    return tuple(tags)


def _list_checks(
    tag: str, names: str, role: str | None, style: dict[str, str], is_hidden_inline: bool
) -> tuple[Check, ...]:
    is_overlay = tag == "dialog" or role in ("dialog", "alertdialog") or style.get("position") == "fixed"
    conditions: dict[Check, object] = {
        "tag": tag in _CONDITIONALLY_VISIBLE_TAGS and not (tag == "svg" and names),
        "cookie_notice": tag in BLOCK_TAGS and (is_overlay or NOTICE_NAME.search(names)),
        "style": is_hidden_inline,
        "style_sheet": not is_hidden_inline and is_hiding_style(style),
        "button": tag == "button",
        "old_price": _OLD_PRICE_HINT.search(names),
        "gutter": style.get("user-select") == "none" or GUTTER_NAME.search(names),
    }
    return tuple([check for check, applies in conditions.items() if applies])


def _get_visibility(style: dict[str, str]) -> Literal["visible", "hidden"] | None:
    if "visibility" not in style or is_hiding_style(style | {"visibility": "visible"}):
        return None
    return "hidden" if is_hiding_style(style) else "visible" if style["visibility"] == "visible" else None


def _is_inline_box(style: dict[str, str]) -> bool:
    return (
        style.get("display", "").startswith("inline-")
        or style.get("float") in ("left", "right")
        or style.get("position") in ("absolute", "fixed")
    )


def _get_item_layout(style: dict[str, str]) -> Literal["row", "column"] | None:
    if not style.get("display", "").endswith(("flex", "grid")):
        return None
    return "column" if "column" in style.get("flex-direction", style.get("flex-flow", "")) else "row"
