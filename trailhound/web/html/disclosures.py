"""Finds the hidden elements that a visitor can open or a script reveals, and the labels of their controls."""

import re
from collections.abc import Callable
from functools import cached_property

from lxml import etree

from trailhound.web.html.elements import (
    HEADING_TAGS,
    Element,
    contains_element,
    get_source_text,
    make_word_set,
)
from trailhound.web.html.tag_index import iter_elements

MAX_LABEL_LENGTH = 200
_MAX_PLACEHOLDER_LENGTH = 40
_MAX_SCRIPTED_PLACEHOLDER_LENGTH = 200
_MIN_UNSCRIPTED_WRAPPER_LENGTH = 1000
_ARIA_CONTROLS = etree.XPath("descendant::*/@aria-controls")
_TARGET_ATTRIBUTES = make_word_set("popovertarget commandfor")
_QUOTED_NAME = re.compile(r"""['"]#?([\w-]+)['"]""")
_SCRIPT_SELECTOR = re.compile(r"""\(\s*['"]([^'"\n]{1,80})['"]\s*\)""")
_SELECTOR_NAME = re.compile(r"[.#][\w-]+")
_VARIABLE_NAME = re.compile(r"\w+")
_PANEL_NAME = re.compile(
    r"(?<![a-z])(?:tabs?(?:[-_]*(?:pane|panel|content))?(?![a-z])|accordion|collaps|faq|spoiler|expandable"
    r"|(?:read|show)[-_]?more)"
)
_OPEN_LABEL = re.compile(r".*\?|\W*(?:\w+ )?(?:more|details|show|view|expand|open|reveal)\b.*", re.IGNORECASE)


class Disclosures:
    """The controls of one tree. Each index is built on first use, since many pages need none."""

    def __init__(self, tree: Element) -> None:
        self._tree = tree

    def can_be_revealed(self, element: Element) -> bool:
        """Return whether a visitor can open the hidden `element`, or a script displays it on load."""
        if not len(element) and not (element.text or "").strip():
            return False
        element_id = element.get("id", "")
        return (
            element_id.startswith("S:")  # React streams content in hidden elements with such ids.
            or element.get("role") == "tabpanel"
            or next(element.iterchildren("math"), None) is not None  # The source of a formula's image.
            or _PANEL_NAME.search(f"{element.get('class', '')} {element_id}".lower()) is not None
            or _find_adjacent_control(element) is not None
            or (bool(element_id) and element_id in self._controls_by_target)
            or self._is_page_wrapper(element)
        )

    def is_scripted(self, selector_keys: frozenset[str]) -> bool:
        """Return whether an inline script selects elements by one of `selector_keys`."""
        return not selector_keys.isdisjoint(self._script_selector_keys)

    def list_page_wrappers(self, is_hidden: Callable[[Element], bool]) -> list[Element]:
        """Return the hidden elements around the last `h1` or `main` that hold the content of the page."""
        ancestors = self._landmarks[-1].iterancestors() if self._landmarks else ()
        return list(filter(self._is_page_wrapper, filter(is_hidden, ancestors)))

    def get_label(self, panel: Element) -> str:
        """Return the text of the control that opens `panel`, or "" if it has none or it is too long."""
        control = next(panel.iterchildren("summary"), None) if panel.tag == "details" else None
        if control is None and (panel_id := panel.get("id")):
            control = self._controls_by_target.get(panel_id)
        if control is None and panel.get("role") == "tabpanel":
            control = self._tabs_by_id.get(panel.get("aria-labelledby", ""))
        if control is None:
            control = _find_adjacent_control(panel)
        if control is None or (control.tag != "summary" and contains_element(panel, control)):
            return ""
        label = get_source_text(control)
        return label if len(label) <= MAX_LABEL_LENGTH else ""

    @cached_property
    def _controls_by_target(self) -> dict[str, Element]:
        """The first control for each id that a control refers to."""
        controls: dict[str, Element] = {}
        for attribute in _ARIA_CONTROLS(self._tree):
            for target in attribute.split():
                controls.setdefault(target, attribute.getparent())
        for control in self._tree.iter("a", "button"):
            if not control.get("href", "#").startswith(("#", "javascript:")):
                continue  # It leads to another page.
            for name, value in control.items():
                if value[:1] == "#":
                    controls.setdefault(value[1:], control)
                elif name == "onclick" or value.startswith("javascript:"):
                    for target in _QUOTED_NAME.findall(value):
                        controls.setdefault(target, control)
                elif name in _TARGET_ATTRIBUTES or name.startswith("data-"):
                    controls.setdefault(value, control)
        return controls

    @cached_property
    def _tabs_by_id(self) -> dict[str, Element]:
        return {tab.get("id", ""): tab for tab in self._tree.xpath("descendant::*[@role='tab'][@id]")}

    @cached_property
    def _script_selector_keys(self) -> frozenset[str]:
        """The classes and ids in the string arguments of inline scripts. A bare name is taken as an id."""
        source = "\n".join([script.text or "" for script in iter_elements(self._tree, "script")])
        arguments = set(_SCRIPT_SELECTOR.findall(source))
        return frozenset(key for text in arguments for key in _SELECTOR_NAME.findall(text) or [f"#{text}"])

    @cached_property
    def _landmarks(self) -> list[Element]:
        return list(iter_elements(self._tree, "h1", "main"))

    @cached_property
    def _body_text_length(self) -> int:
        return sum(len(get_source_text(body)) for body in self._tree.iterchildren("body"))

    @cached_property
    def _has_script(self) -> bool:
        return next(iter_elements(self._tree, "script"), None) is not None or bool(
            self._tree.xpath("body/@onload")
        )

    def _is_page_wrapper(self, element: Element) -> bool:
        """Return whether `element` contains the content of a page that would be blank without its script."""
        if not len(element):
            return False
        landmarks = self._landmarks
        if landmarks and not contains_element(element, landmarks[-1]):
            return False
        length = len(get_source_text(element))
        if not self._has_script:  # An archived copy has lost its scripts.
            return length > _MIN_UNSCRIPTED_WRAPPER_LENGTH and length > 10 * (self._body_text_length - length)
        outside_length = self._body_text_length - length
        if landmarks:
            is_only_main = [each for each in landmarks if each.tag == "main"] == [element]
            return length > outside_length or is_only_main or contains_element(element, landmarks[0])
        if outside_length < min(length, _MAX_SCRIPTED_PLACEHOLDER_LENGTH) and (
            f"#{element.get('id')}" in self._script_selector_keys
        ):
            return True
        return outside_length <= _MAX_PLACEHOLDER_LENGTH and length > 2 * outside_length


def _find_adjacent_control(panel: Element) -> Element | None:
    """Return the previous sibling of `panel` if it is a disclosure control, or a heading around one."""
    sibling = panel.getprevious()
    if sibling is None:
        return None
    is_heading = sibling.tag in HEADING_TAGS or sibling.tag == "dt"
    control = next(sibling.iterchildren("button"), sibling) if is_heading else sibling
    if control.get("aria-expanded") is not None or _toggles_panel(control, panel):
        return sibling
    is_term = is_heading or "question" in sibling.get("class", "")
    if is_term and get_source_text(sibling).endswith(("?", "？")):
        return sibling
    # Any button may precede a status message, such as "Added to cart", so its label must be an invitation.
    is_clickable = control.tag == "button" or control.get("role") == "button" or "onclick" in control.attrib
    is_control = is_clickable and (
        is_heading
        or _PANEL_NAME.search(control.get("class", "").lower())
        or _OPEN_LABEL.fullmatch(get_source_text(control)[:MAX_LABEL_LENGTH])
    )
    return sibling if is_control else None


def _toggles_panel(control: Element, panel: Element) -> bool:
    """Return whether the click handler of `control` uses the variable that displays `panel`."""
    variable = _VARIABLE_NAME.match(panel.get("x-show") or panel.get("v-show") or "")
    return variable is not None and any(
        "click" in name and variable[0] in _VARIABLE_NAME.findall(handler)
        for name, handler in control.items()
    )
