"""Finds the markup of a list that continues on a click or on scrolling."""

import re
from collections.abc import Iterator
from functools import lru_cache

from stringzilla import contains

from trailhound.web.html.elements import Element, collapse_whitespace, compile_xpath, get_text_prefix
from trailhound.web.html.page import Page
from trailhound.web.html.script_regions import follows_list
from trailhound.web.html.tag_index import iter_elements

CLICKED_ATTRIBUTE = "data-trailhound-clicked"
"""Marks an element of a rendered page that a `click` action matches."""
_MAX_LABEL_LENGTH = 50
_MAX_SCANNED_SCRIPT_LENGTH = 6000
_LOAD_LABEL = re.compile(
    r"load (?:\d+ )?(?:more|next|older)|(?:mehr|weitere)(?: \w+)? laden|charger (?:plus|la suite|davantage)"
    r"|cargar más|carregar mais|carica (?:altr|di più)"
    r"|meer(?: \w+)? laden|laad meer|ladda (?:fler|mer)"
    r"|last (?:inn )?(?:flere|mer)|indlæs (?:flere|mere)|lataa lisää"
    r"|(?:załaduj|wczytaj) więcej|načíst (?:další|více)"
    r"|daha fazla yükle|загрузить (?:ещ[её]|больше)|завантажити ще"
    r"|さらに読み込|もっと読み込|加载更多|載入更多"
    r"|تحميل المزيد|muat lebih|tải thêm"
)
_MORE_LABEL = re.compile(
    r"(?:show|see|view) (?:\d+ )?more(?! (?:detail|info|filter|option|about))"
    r"|^more(?: (?:results|items|\w+s))?\W*$"
    r"|(?:mehr|weitere)(?: \w+)? anzeigen|(?:voir|afficher) (?:plus|davantage)|plus de résultats"
    r"|(?:ver|mostrar) (?:más|mais)|(?:mostra|vedi) (?:altr|di più)|toon meer|meer (?:tonen|weergeven)"
    r"|visa (?:fler|mer)|vis (?:flere|mer)|näytä lisää|pokaż więcej|zobrazit (?:další|více)|daha fazla göster"
    r"|показать (?:ещ[её]|больше)|показати (?:ще|більше)|もっと見る|さらに表示|查看更多|显示更多|더 ?보기"
    r"|عرض المزيد|xem thêm"
)
_LOAD_MORE_NAME = re.compile(r"load[-_]?more", re.IGNORECASE)
_NAMED_ELEMENTS = compile_xpath("//@*[contains(., 'oad-more') or contains(., 'oadMore')]/..")
_SCROLL_WORDS = ("IntersectionObserver", "scrollHeight", "scrollY", "scrollTop")
_LOAD_CODE = re.compile(r"\bfetch\(|XMLHttpRequest|\$\.(?:get|ajax|post)|insertAdjacentHTML")
_SCROLL_ELEMENTS_BY_MARKER = {
    "infinite-scroll": compile_xpath(
        "//@data-infinite-scroll/.. | //@id[contains(., 'infinite-scroll')]/.."
        " | //@class[contains(., 'infinite-scroll')]/.."
    ),
    "sentinel": compile_xpath("//@id[contains(., 'sentinel')]/.. | //@class[contains(., 'sentinel')]/.."),
    "hx-trigger": compile_xpath("//@hx-trigger[contains(., 'revealed') or contains(., 'intersect')]/.."),
}


def has_load_more_button(page: Page) -> bool:
    """Return whether `page` has an enabled control that extends a list, and that is not a plain link."""
    for control in _iter_controls(page):
        text = control.get("value", "") if control.tag == "input" else get_text_prefix(control, 6)
        label = collapse_whitespace(text).lower() or control.get("aria-label", "").lower()
        if not 0 < len(label) <= _MAX_LABEL_LENGTH:
            continue
        name = f"{control.get('id', '')} {control.get('class', '')}"
        has_load_label, has_more_label = _match_label(label)
        is_explicit = has_load_label or _LOAD_MORE_NAME.search(name)
        if (is_explicit or (has_more_label and _ends_list(control))) and _is_unused(control):
            return True
    return False


def has_infinite_scroll(page: Page) -> bool:
    """Return whether an inline script or the markup says that scrolling extends a list."""
    for script in iter_elements(page.tree, "script"):
        code = script.text or ""
        is_short = 0 < len(code) <= _MAX_SCANNED_SCRIPT_LENGTH
        if is_short and any(contains(code, word) for word in _SCROLL_WORDS) and _LOAD_CODE.search(code):
            return True
    return any(
        contains(page.markup, marker) and any(map(follows_list, find_elements(page.tree)))
        for marker, find_elements in _SCROLL_ELEMENTS_BY_MARKER.items()
    )


@lru_cache(maxsize=4096)
def _match_label(label: str) -> tuple[bool, bool]:
    """Return whether `label` asks to load more, and whether it asks to show more."""
    return _LOAD_LABEL.search(label) is not None, _MORE_LABEL.search(label) is not None


def _iter_controls(page: Page) -> Iterator[Element]:
    tree = page.tree
    yield from iter_elements(tree, "button")
    yield from (field for field in iter_elements(tree, "input") if field.get("type") in ("button", "submit"))
    yield from [
        anchor
        for anchor, href in page.anchor_hrefs.items()
        if not href or href == "#" or href.startswith("javascript:")
    ]
    if contains(page.markup, "oad-more") or contains(page.markup, "oadMore"):
        yield from (element for element in _NAMED_ELEMENTS(tree) if element.tag != "a" and not len(element))


def _ends_list(control: Element) -> bool:
    """Return whether `control` follows a list's items, unlike one that expands the text of a single item."""
    is_in_item = next(control.iterancestors("li", "tr", "article", "p"), None) is not None
    return not is_in_item and control.get("aria-expanded") is None and follows_list(control)


def _is_unused(control: Element) -> bool:
    return not any(
        node.tag in ("nav", "aside", "header", "footer", "template", "dialog")
        or any(node.get(name) is not None for name in ("hidden", "disabled", CLICKED_ATTRIBUTE))
        or "display:none" in node.get("style", "").replace(" ", "")
        for node in (control, *control.iterancestors())
    )
