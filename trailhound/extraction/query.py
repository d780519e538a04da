"""Compiled CSS and XPath selectors, and the CPU time limit on evaluating them."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeGuard

from ada_url import join_url
from lxml import etree

from trailhound.extraction.price_text import get_price_aware_text, has_strikethrough_markup, is_struck_through
from trailhound.spec.selectors import XPATH_LITERAL, translate_selector
from trailhound.web.html.visible_text import Element

URL_ATTRIBUTES = frozenset({"href", "src", "action", "poster", "data-src", "data-href"})

SelectorMatch = Element | str
"""An element, or the string value of an attribute, a text node or an XPath function."""

_EXPENSIVE_STEP = re.compile(
    rf"{XPATH_LITERAL}|(?P<slashes>//)|(?P<step>(?<![\w.-])(?:descendant(?:-or-self)?"
    r"|(?:following|preceding)(?:-sibling)?)\s*::\s*(?:\*|[\w.-]+)(?:\s*\([^)]*\))?)(?P<nth>\s*\[\d+\])?"
)
_CPU_TIME_CACHE_SECONDS = 0.02
_DEADLINE_CHECK_STEP = "self::node()[in-time()]/"
_DEADLINE_CHECK_PREDICATE = "[position() > 1 or in-time()]"


class SelectorTimeoutError(Exception):
    """Selector evaluation exceeded the limit set by `cpu_deadline.limit`."""


class _CpuDeadline(threading.local):
    """A per-thread deadline in CPU time, so that load on the machine never causes a timeout."""

    _deadline = float("inf")
    _cpu_time = 0.0
    _sampled_at = float("-inf")

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        """Allow the block `seconds` of CPU time, or less if an enclosing limit expires first."""
        outer_deadline = self._deadline
        self._deadline = min(outer_deadline, self._get_cpu_time() + seconds)
        try:
            yield
        finally:
            self._deadline = outer_deadline

    def check(self, _context: object = None) -> bool:
        """Raise SelectorTimeoutError if the deadline has passed, or else return True.

        This is also the XPath extension function `in-time()`, to which lxml passes `_context`.
        """
        if self._get_cpu_time() > self._deadline:
            raise SelectorTimeoutError
        return True

    def _get_cpu_time(self) -> float:
        """Return the thread's CPU time, cached briefly because reading it is a system call."""
        if (now := time.monotonic()) > self._sampled_at + _CPU_TIME_CACHE_SECONDS:
            self._cpu_time, self._sampled_at = time.thread_time(), now
        return self._cpu_time


cpu_deadline = _CpuDeadline()


def _insert_deadline_checks(xpath: str) -> str:
    """Return `xpath` with an `in-time()` call in every step that may scan the page repeatedly.

    libxml2 cannot be interrupted, so the expression has to check the deadline itself.
    """

    def rewrite_step(match: re.Match[str]) -> str:
        prefix = xpath[: match.start()].rstrip()
        if not prefix or not (match["slashes"] or match["step"]):
            return match[0]
        without_literals = re.sub(XPATH_LITERAL, "", prefix)
        is_in_predicate = without_literals.count("[") > without_literals.count("]")
        check_step = _DEADLINE_CHECK_STEP if is_in_predicate else ""
        if not match["slashes"]:
            return check_step + match["step"] + (match["nth"] or _DEADLINE_CHECK_PREDICATE)
        if prefix == ".":
            return match[0]
        return f"/{check_step}descendant-or-self::node(){_DEADLINE_CHECK_PREDICATE}/"

    return _EXPENSIVE_STEP.sub(rewrite_step, xpath)


@lru_cache(maxsize=1024)
def _prepare_selector(selector: str) -> tuple[str, bool, bool]:
    """Return `translate_selector(selector)`, with deadline checks in the XPath."""
    xpath, is_css, reads_own_text = translate_selector(selector)
    return _insert_deadline_checks(xpath), is_css, reads_own_text


class CompiledSelector:
    """A CSS or XPath selector whose evaluation is subject to `cpu_deadline`."""

    def __init__(self, selector: str) -> None:
        xpath, self._is_css, self._reads_own_text = _prepare_selector(selector)
        self._evaluate = etree.XPath(xpath, regexp=False, extensions={(None, "in-time"): cpu_deadline.check})

    def find_matches(self, scope: Element) -> list[SelectorMatch]:
        """Return the matches relative to `scope`.

        A scalar XPath result becomes one string, except that NaN, false and "" give no match.
        """
        result: Any = self._evaluate(scope)
        if isinstance(result, float):
            return [f"{result:.15g}"] if result == result else []
        if not isinstance(result, list):
            return [] if not result else ["true" if result is True else result]
        # A CSS selector matches `scope` itself only if no descendant matches.
        if self._is_css and len(result) > 1 and get_owner_element(result[0]) is scope:
            return result[1:]
        return result

    def find_elements(self, scope: Element) -> list[Element]:
        return [match for match in self.find_matches(scope) if _is_element(match)]

    def read_text(
        self,
        match: SelectorMatch,
        base_url: str,
        skip_struck: bool = False,
        digit_separator: str = "",
        *,
        keeps_lines: bool = False,
    ) -> str:
        """Return the text of `match` on one line. URL attributes are resolved against `base_url`.

        `skip_struck` omits struck-through text. `digit_separator` is inserted between adjacent digits that
        belong to different elements. With `keeps_lines`, an element's lines are separated by newlines.
        """
        if skip_struck and is_struck_through(get_owner_element(match)):
            return ""
        if _is_element(match):
            if self._reads_own_text and (text := get_own_text(match)):
                return text
            struck_elements = (
                set(filter(has_strikethrough_markup, match.iterdescendants("*"))) if skip_struck else set()
            )
            return get_price_aware_text(match, struck_elements, digit_separator, keeps_lines=keeps_lines)
        return _read_string(match, base_url) if isinstance(match, str) else ""


def _is_element(match: SelectorMatch) -> TypeGuard[Element]:
    """Return False for strings, and for the comments and namespaces that XPath can also match."""
    return isinstance(getattr(match, "tag", None), str)


def _read_string(string: str, base_url: str) -> str:
    if getattr(string, "attrname", None) in URL_ATTRIBUTES and string.strip():
        return make_absolute_url(base_url, string)
    return " ".join(string.split())


def get_own_text(element: Element) -> str:
    """Return the text of `element` without that of its children, with whitespace collapsed."""
    return " ".join(" ".join([element.text or "", *(child.tail or "" for child in element)]).split())


def make_absolute_url(base_url: str, href: str) -> str:
    """Resolve `href` against `base_url`, or return it stripped if it is invalid.

    Unlike a URL to crawl, a URL in a record keeps its fragment and may have any scheme, such as `mailto:`.
    """
    with suppress(ValueError):
        return join_url(base_url, href)
    return href.strip()


def get_owner_element(match: SelectorMatch) -> Element | None:
    """Return `match` if it is an element, or else the element that contains it, if any."""
    if not isinstance(match, str):
        return match
    parent: Element | None = getattr(match, "getparent", lambda: None)()
    return parent.getparent() if parent is not None and getattr(match, "is_tail", False) else parent
