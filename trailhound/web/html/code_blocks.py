"""Finds the language of a code block, and the line numbers that are not part of its code."""

import re
from itertools import islice

from trailhound.web.html.elements import Element, find_descendant, get_text_prefix

GUTTER_NAME = re.compile(r"line[-_]?(?:no|num)|gutter|blob-num|(?<![a-z])lnt?(?![a-z])")
"""Matches the lower-case class of an element that `is_gutter` should examine."""
_LINE_NUMBERS = re.compile(r"\s*+\d[\d\s.:|]*+")
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*|sourceCode\s+(?!sourceCode))([\w+#-]{1,30})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,30}")
_UNSPECIFIED_LANGUAGES = ("default", "none", "plaintext", "undefined")


def is_gutter(element: Element) -> bool:
    """Return whether `element`, which has a GUTTER_NAME or is unselectable, has only code's line numbers."""
    if not _LINE_NUMBERS.fullmatch(get_text_prefix(element)):
        return False
    if next(element.iterancestors("pre", "code"), None) is not None:
        return True
    # Beside the code, as in a table's first column. An invoice's line numbers have no code next to them.
    sibling = element.getnext()
    return sibling is not None and (
        next(sibling.iter("pre", "code"), None) is not None or "code" in sibling.get("class", "")
    )


def find_unnamed_gutters(block: Element) -> list[Element]:
    """Return the line numbers of the code `block`, recognized as consecutive numbers that touch the code."""
    if not get_text_prefix(block, 2).lstrip()[:1].isdecimal():
        return []
    numbers = [span for span in block.iter("span") if not len(span) and _is_line_number(span.text or "")]
    gutters: list[Element] = []
    for span in numbers:
        if not gutters or (
            span.get("class") == gutters[-1].get("class")
            and int(span.text or 0) == int(gutters[-1].text or 0) + 1
        ):
            gutters.append(span)
    line_count = "".join(block.itertext()).strip().count("\n") + 1
    return gutters if len(gutters) >= max(line_count, 2) and any(map(_touches_code, gutters)) else []


def _is_line_number(text: str) -> bool:
    return len(text) < 8 and text.strip().isdecimal()


def _touches_code(number: Element) -> bool:
    sibling = number.getnext()
    following_text = number.tail or ("" if sibling is None else get_text_prefix(sibling, 2))
    return following_text[:1].isalnum()


def get_code_language(block: Element) -> str:
    """Return the language that `block`, its `code` element or a wrapper declares, or ""."""
    for element in (find_descendant(block, "code"), block, *islice(block.iterancestors(), 2)):
        if element is not None:
            declared = _LANGUAGE_NAME.fullmatch(element.get("data-language") or element.get("data-lang", ""))
            named = _LANGUAGE_CLASS.search(element.get("class", ""))
            language = declared[0] if declared else named[1] if named else ""
            if language and element.tag not in ("html", "body"):
                return "" if language in _UNSPECIFIED_LANGUAGES else language.lower()
    return ""
