"""Finds the parts of a page that a script has yet to draw: loading indicators and empty containers."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from lxml import etree
from stringzilla import contains

from trailhound.web.auxiliary_urls import is_tracker_url
from trailhound.web.html.elements import Element, collapse_whitespace, compile_xpath, make_word_set
from trailhound.web.html.placeholder_pages import is_executable_script
from trailhound.web.html.tag_index import iter_elements

MIN_LIST_LENGTH = 3
_MAX_SHORT_TEXT_LENGTH = 500
_MAX_SCANNED_SCRIPT_LENGTH = 20_000
_MAX_MESSAGE_LENGTH = 120
_MAX_NAMES_LENGTH = 1000
_BLANK_CHARACTERS = ".…-–—"
_SITE_WIDE_TAGS = ("header", "nav", "aside", "footer", "dialog", "template", "noscript", "button", "a", "svg")
_LIST_TAGS = ("ul", "ol", "tbody", "table", "dl")
_CONTAINER_TAGS = frozenset([*_LIST_TAGS, "div", "section", "main", "article"])
_VALUE_TAGS = frozenset(["span", "p", "td", "li", "dd", "strong", "b", "h1", "h2", "h3", "progress"])
_LOADING_TEXT = re.compile(
    r"\W*(?:(?:loading|fetching|chargement|cargando|carregando|caricamento|lade|laddar|ładowanie|загрузка)"
    r"(?:(?: \w+){1,4} ?(?:\.{2,}|…)|(?: (?:more|data|content|results|products|items|en cours))?)"
    r"|(?:\w+ )?(?:wird|werden) geladen|laden ?(?:\.{2,}|…)|please wait|bitte warten|yükleniyor"
    r"|読み込み中|加载中|載入中|로딩 ?중)(?:\W+please wait)?\W*",
    re.IGNORECASE,
)
_ERROR_TEXT = re.compile(
    r"something went wrong|(?:failed|unable|could ?n[o'’]t|can ?n?[o'’]t) (?:to |be )?(?:load|fetch|get)"
    r"|(?:application|network|unexpected|server) error|error (?:loading|fetching|occurred)|^error\b\W*(?:$|:)"
    r"|try again|ist ein fehler|fehler beim laden|nicht geladen|une erreur|error al cargar|ошибка загрузки",
    re.IGNORECASE,
)
_TEMPLATE_TEXT = re.compile(r"\{\{ ?[\w.$]+.{0,60}\}\}")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[a-z]+")
_LOADING_NAME = re.compile(r"\b(?:spinner|skeleton|loader|loading|shimmer|progressbar|animate spin)\b")
_LOADING_HINTS = make_word_set(
    """loading loader spinner skeleton shimmer progressbar aria-busy animate fetching chargement cargando
    carregando caricamento lade laddar adowanie агрузка АГРУЗКА warten kleniyor
    読み込み中 加载中 載入中 로딩"""
) | {"please wait"}
"""Whatever _LOADING_TEXT or _LOADING_NAME matches contains one of these, once its ASCII is in lower case."""
_CONTENT_NAME = re.compile(
    r"\b(?<!pointer )(?:root|app|list(?:ing)?s?|results?|products?"
    r"|items(?! (?:center|start|end|baseline|stretch))|prices?|pricing|plans|table|rows|feed|jobs|posts"
    r"|catalog(?:ue)?|articles|events|offers|cards|quotes|books|people|team|directory|inventory)\b"
)
_AUXILIARY_NAME = re.compile(
    r"\b(?:ads?|advert\w*|adsby\w+|banner|sponsor\w*|promo|modal|overlay|popup|portal|toasts?|tooltip"
    r"|cookies?|consent|chat|\w*captcha|map|icon|fa|spacer|clear\w*|divider|separator|suggest\w*"
    r"|autocomplete|dropdown|menu|nav\w*|footer|sidebar|cart|comments?|share|social|video|player"
    r"|newsletter|related|recommend\w*|recent\w*|announcer|sentinel|fb|bg|background|image|img|dots|anchor)\b"
)
_CONTROL_NAME = re.compile(
    r"\b(?:log ?in|sign ?in|error|message|msg|badges?|dummy|toggle|progress|pagination|shadow|swatch|pop"
    r"|tool tip|gpt|adv|photos?|g?(?:ra|a)vatars?|g?translate|likes?|cta)\b"
)
"""An empty element with such a name awaits a visitor's action or a decoration, not the page's content."""
_DRAWING_CODE = re.compile(
    r"innerHTML|insertAdjacent|\.append(?:Child)?\(|replaceChildren|document\.write|\.html\(|\bfetch\("
    r"|\bimport\b|XMLHttpRequest"
)
_NEAR_LEAVES = compile_xpath("(* | */* | */table/tbody)[not(*)]")
_TAGS_WITHOUT_MAIN_TEXT = make_word_set("script style nav aside footer header template noscript dialog")


class RegionEvidence(IntEnum):
    """How clearly a page has a part that a script has yet to draw."""

    NONE = 0
    WEAK = 1
    """An empty block, which may as well be decoration."""
    STRONG = 2
    """An empty list, an empty element that is named as content, or a template's unfilled placeholder."""
    LOADING = 3
    """A loading indicator that does not follow a list's items."""


def find_pending_region(
    tree: Element,
    script_text: str = "",
    *,
    max_evidence: RegionEvidence = RegionEvidence.LOADING,
) -> RegionEvidence:
    """Return the clearest evidence in `tree`. An empty element whose id is in `script_text` is strong.

    The search ends at any evidence that reaches `max_evidence`.
    """
    best = RegionEvidence.NONE
    for element in tree.iter(etree.Element):
        if len(element):
            continue
        text = element.text
        if text and (len(text) > _MAX_MESSAGE_LENGTH or not _may_be_placeholder(text)):
            continue
        evidence = _classify_leaf(element, (text or "").strip(), script_text)
        if evidence <= best or _is_auxiliary(element):
            continue
        if evidence is not RegionEvidence.LOADING or not follows_list(element):
            best = evidence
            if best >= max_evidence:
                break
    return best


def find_central_region(tree: Element, script_text: str = "") -> RegionEvidence:
    """Return the clearest evidence among the blocks beside the first `h1`, or at the top of `main`.

    Most large pages have some empty widget, so only these blocks say that their own content is missing.
    """
    heading, main = (next(iter_elements(tree, tag), None) for tag in ("h1", "main"))
    best = RegionEvidence.NONE
    for parent in (None if heading is None else heading.getparent(), main):
        for block in () if parent is None else _NEAR_LEAVES(parent):
            text = (block.text or "").strip()
            if (block.tag in _CONTAINER_TAGS or block.tag == "p") and len(text) <= _MAX_MESSAGE_LENGTH:
                evidence = _classify_leaf(block, text, script_text)
                is_end_of_list = evidence is RegionEvidence.LOADING and follows_list(block)
                if evidence > best and not (is_end_of_list or _is_auxiliary(block)):
                    best = evidence
    return best


def has_loading_indicator(tree: Element, markup: bytes) -> bool:
    """Return whether `tree`, whose source is `markup`, has the evidence LOADING."""
    lowered = markup.lower()
    has_hint = any(contains(lowered, hint) for hint in _LOADING_HINTS)
    return has_hint and find_pending_region(tree) is RegionEvidence.LOADING


def list_inline_scripts(tree: Element) -> list[str]:
    """Return the start of the code of each executable script that the page itself contains."""
    return [
        code[:_MAX_SCANNED_SCRIPT_LENGTH]
        for script in iter_elements(tree, "script")
        if script.get("src") is None and is_executable_script(script) and (code := script.text)
    ]


def has_external_script(tree: Element) -> bool:
    """Return whether the page loads a script that may draw content, as a tracker does not."""
    return any(
        (url := script.get("src")) is not None
        and is_executable_script(script)
        and not is_tracker_url(url, includes_ambiguous=True)
        for script in iter_elements(tree, "script")
    )


def has_drawing_code(script_text: str) -> bool:
    return _DRAWING_CODE.search(script_text) is not None


def has_little_content(tree: Element) -> bool:
    """Return whether the page has neither a list nor more than a few sentences, outside site-wide parts."""
    elements: set[Element] = set()
    length = 0
    for text, parent in _iter_main_texts(tree):
        length += len(collapse_whitespace(text))
        if length > _MAX_SHORT_TEXT_LENGTH:
            return False
        elements.add(parent)
    elements.update([ancestor for element in elements for ancestor in element.iterancestors()])
    counts = Counter(
        (element.getparent(), element.tag, element.get("class"), len(element))
        for element in elements
        if element.tag != "p" or element.get("class")
    )
    return max(counts.values(), default=0) < MIN_LIST_LENGTH


def has_error_message(tree: Element) -> bool:
    """Return whether a short text outside the site-wide parts says that something could not be loaded."""
    return any(
        len(text) <= _MAX_MESSAGE_LENGTH
        and _ERROR_TEXT.search(text.strip())
        and not any(map(_has_widget_name, [parent, *parent.iterancestors()]))
        for text, parent in _iter_main_texts(tree)
    )


def is_loading_text(text: str) -> bool:
    return len(text) <= _MAX_MESSAGE_LENGTH and _LOADING_TEXT.fullmatch(text) is not None


def follows_list(element: Element) -> bool:
    """Return whether `element`, or one of its nearest ancestors, comes just after repeated items."""
    for node in [element, *element.iterancestors()][:4]:
        previous = list(node.itersiblings(etree.Element, preceding=True))
        groups = [previous]
        for sibling in previous[:3]:
            if sibling.tag not in _SITE_WIDE_TAGS:
                groups += (list(parent) for parent, _ in zip(sibling.iter(), range(20), strict=False))
        if any(map(_has_repeated_items, groups)):
            return True
    return False


def get_name_words(element: Element) -> str:
    """Return the words of the element's id, class, role and custom tag, in lower case."""
    tag = str(element.tag)
    names = f"{element.get('id', '')} {element.get('class', '')} {element.get('role', '')}"
    return _split_name_words((f"{names} {tag}" if "-" in tag else names)[:_MAX_NAMES_LENGTH])


@lru_cache(maxsize=4096)
def _split_name_words(names: str) -> str:
    return " ".join(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", names).lower()))


@lru_cache(maxsize=4096)
def _classify_name_words(words: str) -> RegionEvidence:
    if _LOADING_NAME.search(words):
        return RegionEvidence.LOADING
    return RegionEvidence.STRONG if _CONTENT_NAME.search(words) else RegionEvidence.NONE


@lru_cache(maxsize=16384)
def _may_be_placeholder(text: str) -> bool:
    """Return False if `text` is content. Most short texts of a site repeat, so the result is cached."""
    text = text.strip()
    return not text.strip(_BLANK_CHARACTERS) or "{{" in text or is_loading_text(text)


def _classify_leaf(element: Element, text: str, script_text: str) -> RegionEvidence:
    tag = str(element.tag)
    is_container = tag in _CONTAINER_TAGS or "-" in tag
    if not (is_container or tag in _VALUE_TAGS):
        return RegionEvidence.NONE
    if text.strip(_BLANK_CHARACTERS):
        if is_loading_text(text) and (tag != "td" or element.get("colspan")):
            return RegionEvidence.LOADING
        return RegionEvidence.STRONG if _TEMPLATE_TEXT.search(text) else RegionEvidence.NONE
    element_id, evidence = element.get("id"), _classify_name_words(get_name_words(element))
    if evidence is RegionEvidence.LOADING or element.get("aria-busy") == "true":
        return RegionEvidence.LOADING
    is_awaited = evidence or tag in _LIST_TAGS or (element_id and _mentions_id(script_text, element_id))
    if is_awaited and not _CONTROL_NAME.search(get_name_words(element)):
        return RegionEvidence.STRONG
    return RegionEvidence.WEAK if is_container or element_id else RegionEvidence.NONE


def _mentions_id(script_text: str, element_id: str) -> bool:
    return contains(script_text, element_id) and any(
        contains(script_text, f"{opening}{element_id}{closing}") for opening in "\"'#" for closing in "\"' "
    )


def _is_auxiliary(element: Element) -> bool:
    """Return whether `element` is hidden, or belongs to a site-wide part or to a widget such as an advert."""
    if next(element.iterancestors("pre", "code", *_SITE_WIDE_TAGS), None) is not None:
        return True
    nearest = [element, *element.iterancestors(*_CONTAINER_TAGS)][:3]
    return any(node.get("hidden") is not None or _has_widget_name(node) for node in nearest)


def _has_widget_name(element: Element) -> bool:
    words = get_name_words(element)
    return element.tag != "body" and _AUXILIARY_NAME.search(words) is not None


def _has_repeated_items(siblings: list[Element]) -> bool:
    kinds = Counter(
        (sibling.tag, sibling.get("class", "").partition(" ")[0])
        for sibling in siblings[:12]
        if sibling.tag not in ("script", "style", "br", "option")
        and (sibling.tag != "p" or sibling.get("class"))
        and any(map(str.strip, sibling.itertext() if isinstance(sibling.tag, str) else ()))
    )
    return max(kinds.values(), default=0) >= MIN_LIST_LENGTH


def _iter_main_texts(tree: Element) -> Iterator[tuple[str, Element]]:
    """Yield each non-blank text of the body outside its site-wide parts, with its parent element."""
    for body in tree.iterchildren("body"):
        walker = etree.iterwalk(body, events=("start", "end"))
        for event, element in walker:
            if event == "end":
                text, parent = element.tail, None if element is body else element.getparent()
            elif element.tag in _TAGS_WITHOUT_MAIN_TEXT:
                walker.skip_subtree()
                continue
            else:
                text, parent = element.text, element
            if text and parent is not None and not text.isspace():
                yield text, parent
