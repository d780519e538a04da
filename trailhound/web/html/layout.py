"""Decides which elements of a page a visitor can see or open, and the box of each."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from trailhound.web.html.boxes import (
    PANEL,
    Box,
    Check,
    has_meaningful_name,
    is_hiding_style,
    make_box,
    make_invisible_box,
)
from trailhound.web.html.code_blocks import is_gutter
from trailhound.web.html.cookie_notices import is_cookie_notice
from trailhound.web.html.disclosures import Disclosures
from trailhound.web.html.elements import (
    Element,
    collapse_whitespace,
    find_descendant,
    get_text_prefix,
    make_word_set,
)
from trailhound.web.html.formulas import is_tex_script
from trailhound.web.html.old_prices import is_old_price
from trailhound.web.html.styles import (
    Declarations,
    Keys,
    StyleRule,
    StyleSheet,
    collect_css,
    get_selector_keys,
    make_selector_keys,
    parse_declarations,
)

_RARE_ATTRIBUTES = make_word_set("id style role hidden popover")
_JAVASCRIPT_MENTION = re.compile(r"javascript|\bjs\b", re.IGNORECASE)
_MAX_NOTICE_LENGTH = 300
_MAX_CACHED_BOXES = 4096
_MAX_NAMES_LENGTH = 400

_Compounds = frozenset[Keys]
_NO_COMPOUNDS: _Compounds = frozenset()
_Ancestry = tuple[_Compounds, _Compounds]
"""The ancestor compounds that an element's parent matches, and those that any of its ancestors matches."""
_NO_ANCESTRY: _Ancestry = (_NO_COMPOUNDS, _NO_COMPOUNDS)
_ContextualBoxes = dict[_Ancestry, Box]
"""The boxes of a kind of element to which a rule with an ancestor may apply."""
_BoxKey = tuple[Any, str | None, str | None, str | None, str | None, bool]
"""An element's tag, `class`, meaningful `id`, `style` and `role`, and whether an attribute hides it."""


class _StyleCache:
    """A parsed style sheet, and what is derived from it for each tag and class attribute."""

    def __init__(self, css: str) -> None:
        self.sheet = StyleSheet(css)
        self.boxes: dict[object, Box | _ContextualBoxes] = {}
        """By `_BoxKey`, or by the first one or two of its values if the element has no others."""
        self.box_count = 0
        self._match_names = lru_cache(maxsize=_MAX_CACHED_BOXES)(self._compute_match)

    def match_element(
        self, tag: str, classes: str | None, element_id: str | None
    ) -> tuple[list[StyleRule], _Compounds]:
        """Return the rules that apply if an element has their ancestors, and the compounds it matches."""
        names = self.sheet.names
        # Without the names that no rule has, most elements share a cache entry.
        classes = " ".join(filter(names.__contains__, classes.split())) if classes else ""
        return self._match_names(tag, classes, element_id if element_id in names else None)

    def _compute_match(
        self, tag: str, classes: str, element_id: str | None
    ) -> tuple[list[StyleRule], _Compounds]:
        keys = make_selector_keys(tag, classes, element_id)
        return self.sheet.find_rules(keys), self.sheet.match_ancestor_compounds(keys)


_load_styles = lru_cache(maxsize=16)(_StyleCache)
"""The pages of a site usually have the same CSS."""


class Layout:
    """The rendering of one tree. Get it with `get_layout`."""

    def __init__(self, tree: Element) -> None:
        self._tree = tree
        self._compounds: dict[Element | None, _Ancestry] = {None: _NO_ANCESTRY}
        """The ancestry of the children of each element."""
        self.disclosures = Disclosures(tree)
        self._styles = _load_styles(collect_css(tree))

    def get_box(self, element: Element, *, is_root: bool = False) -> Box | None:
        """Return the box of `element`, or None if a visitor can neither see nor open it.

        With `is_root`, a hidden element has a box too.
        """
        names = element.keys()
        key: object
        if not names:
            key = element.tag
        elif not _RARE_ATTRIBUTES.isdisjoint(names):
            key = self._make_box_key(element, names)
        elif "class" in names:
            key = (element.tag, element.get("class"))
        else:
            key = element.tag
        box = self._styles.boxes.get(key)
        if not isinstance(box, Box):
            box = (box and box.get(self._match_ancestors(element))) or self._compute_box(element, names, key)
        return self._apply_checks(element, box) if box.checks and not is_root else box

    def _make_box_key(self, element: Element, attribute_names: Sequence[str]) -> _BoxKey:
        element_id = element.get("id") if "id" in attribute_names else None
        is_meaningful = element_id and (
            element_id in self._styles.sheet.names or has_meaningful_name(element_id)
        )
        return (
            element.tag,
            element.get("class") if "class" in attribute_names else None,
            element_id if is_meaningful else None,
            element.get("style") if "style" in attribute_names else None,
            element.get("role") if "role" in attribute_names else None,
            ("hidden" in attribute_names or "popover" in attribute_names) and _has_hiding_attribute(element),
        )

    def _apply_checks(self, element: Element, box: Box) -> Box | None:
        """Return `box` as the content and context of `element` change it, or None if they hide it."""
        for check in box.checks:
            if check == "never" or not self._passes_check(element, check):
                is_by_style = check in ("style", "style_sheet")
                return (
                    make_invisible_box(box) if is_by_style and self._has_visible_part(element, box) else None
                )
        if "old_price" in box.checks and "del" not in box.tags and is_old_price(element, get_text_prefix):
            box = replace(box, tags=(*box.tags, "del"), is_separated=True)
        is_openable = "style" in box.checks or "style_sheet" in box.checks or element.tag == "dialog"
        return replace(box, tags=(*box.tags, PANEL)) if is_openable and PANEL not in box.tags else box

    def _has_visible_part(self, element: Element, box: Box) -> bool:
        """Return whether only `visibility` hides `element`, and a descendant overrides it."""
        if box.visibility != "hidden" or _has_hiding_attribute(element):
            return False
        boxes = (self.get_box(descendant, is_root=True) for descendant in element.iterdescendants())
        return any(inner is not None and inner.visibility == "visible" for inner in boxes)

    def _compute_box(self, element: Element, attribute_names: Sequence[str], cache_key: object) -> Box:
        """Return the box of `element`, and cache it under `cache_key`."""
        styles = self._styles
        tag, classes, element_id, style, role, has_hiding_attribute = self._make_box_key(
            element, attribute_names
        )
        rules = styles.match_element(tag, classes, element_id)[0] if styles.sheet.rules_by_key else ()
        is_contextual = bool(rules) and any(rule.ancestor_keys for rule in rules)
        ancestry = self._match_ancestors(element) if is_contextual else _NO_ANCESTRY
        inline = _parse_inline_style(style) if style else ()
        names = (f"{classes or ''} {element_id}" if element_id else classes or "")[:_MAX_NAMES_LENGTH].split()
        is_hidden_inline = (has_hiding_attribute and "display" not in dict(inline)) or (
            bool(inline) and is_hiding_style(dict(inline))
        )
        box = make_box(
            tag,
            " ".join(filter(has_meaningful_name, names)),
            role,
            _apply_cascade(rules, ancestry, inline) if rules else inline,
            is_hidden_inline=is_hidden_inline,
        )
        if not style or len(style) < _MAX_NAMES_LENGTH:
            if styles.box_count > _MAX_CACHED_BOXES:
                styles.boxes, styles.box_count = {}, 0
            styles.box_count += 1
            if not is_contextual:
                styles.boxes[cache_key] = box
            elif isinstance(boxes := styles.boxes.setdefault(cache_key, {}), dict):
                boxes[ancestry] = box
        return box

    def _match_ancestors(self, element: Element) -> _Ancestry:
        unknown_ancestors: list[Element] = []
        ancestor = element.getparent()
        while (ancestry := self._compounds.get(ancestor)) is None:
            assert ancestor is not None
            unknown_ancestors.append(ancestor)
            ancestor = ancestor.getparent()
        while unknown_ancestors:
            ancestor = unknown_ancestors.pop()
            own = self._styles.match_element(str(ancestor.tag), ancestor.get("class"), ancestor.get("id"))[1]
            inherited = ancestry[1]
            ancestry = self._compounds[ancestor] = own, inherited if own <= inherited else inherited | own
        return ancestry

    def _passes_check(self, element: Element, check: Check) -> bool:
        """Return whether `element` is visible or openable in spite of `check`."""
        if check == "tag":
            return self._is_conditional_tag_visible(element)
        if check == "cookie_notice":
            return not is_cookie_notice(element)
        if check == "button":  # A code block's button copies the code, and is no part of it.
            return next(element.iterancestors("pre"), None) is None
        if check == "old_price":
            return True
        if check == "gutter":
            return not is_gutter(element)
        if check == "style_sheet":
            keys = get_selector_keys(element)
            if not keys.isdisjoint(self._styles.sheet.revealed_keys) or self.disclosures.is_scripted(keys):
                return True
            if not keys.isdisjoint(self._hidden_wrapper_keys):
                return True
        return self.disclosures.can_be_revealed(element)

    @cached_property
    def _hidden_wrapper_keys(self) -> frozenset[str]:
        """The classes of page wrappers that a style sheet hides. A script lifts the rule for all elements."""
        wrappers = self.disclosures.list_page_wrappers(self._is_hidden_by_style_sheet)
        return frozenset(key for wrapper in wrappers for key in get_selector_keys(wrapper) if key[0] == ".")

    def _is_hidden_by_style_sheet(self, element: Element) -> bool:
        box = self.get_box(element, is_root=True)
        return box is not None and "style_sheet" in box.checks

    def _is_conditional_tag_visible(self, element: Element) -> bool:
        match element.tag:
            case "script":
                return is_tex_script(element)
            case "svg":  # Skipping drawings without text saves time.
                return find_descendant(element, "text", "foreignobject") is not None
            case "noscript":  # It is visible unless it is a short notice that asks for JavaScript.
                text = collapse_whitespace(get_text_prefix(element, _MAX_NOTICE_LENGTH))
                return len(text) > _MAX_NOTICE_LENGTH or not _JAVASCRIPT_MENTION.search(text)
            case "dialog":
                return element.get("open") is not None or self.disclosures.can_be_revealed(element)
        return not is_inert_template(element)


def _apply_cascade(rules: Sequence[StyleRule], ancestry: _Ancestry, inline: Declarations) -> Declarations:
    """Return the declarations of `inline` and of the `rules` that match `ancestry`, lowest priority first."""
    normal: Declarations = ()
    important: Declarations = ()
    for rule in rules:
        if rule.ancestor_keys and rule.ancestor_keys not in ancestry[0 if rule.requires_parent else 1]:
            continue
        if rule.priority[0]:
            important += rule.declarations
        else:
            normal += rule.declarations
    return normal + inline + important


def is_inert_template(template: Element) -> bool:
    """Return whether `template` is not rendered, as all are but declarative shadow roots."""
    return template.get("shadowrootmode") is None


@lru_cache(maxsize=1024)
def _parse_inline_style(style: str) -> Declarations:
    normal, important = parse_declarations(style)
    return normal + important


def _has_hiding_attribute(element: Element) -> bool:
    """Return whether the `hidden` or `popover` attribute hides `element`, unless its style has `display`."""
    return element.get("hidden") not in (None, "until-found") or element.get("popover") is not None


_layouts: WeakValueDictionary[Element, Layout] = WeakValueDictionary()


def get_layout(element: Element) -> Layout:
    """Return the layout of the tree that contains `element`. It is cached while its `Page` exists."""
    tree = element.getroottree().getroot()
    if (layout := _layouts.get(tree)) is None:
        layout = _layouts[tree] = Layout(tree)
    return layout
