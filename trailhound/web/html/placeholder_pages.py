"""Detects pages that servers send instead of content: bot challenges and empty JavaScript shells."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from trailhound.web.html.tag_index import iter_elements
from trailhound.web.html.visible_text import TEXT, Element, collapse_whitespace, walk_visible_tree

_MAX_CHALLENGE_LINKS = 8
_MAX_CHALLENGE_TEXT_LENGTH = 1200
# Only markup specific to challenge pages, since these vendors also inject scripts into ordinary pages.
_CHALLENGE_MARKUP = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|id=\"(?:px-captcha|anubis_challenge|sec-if-cpt)"
    r"|Incapsula incident ID|window\.gokuProps|errors\.edgesuite\.net|/\.well-known/sgcaptcha/"
    r"|/errors/validateCaptcha|sucuri_cloudproxy_js"
)
_CHALLENGE_TITLE = re.compile(
    r"(just a moment|one moment,? please|attention required|access denied|security check|ddos-guard|captcha"
    r"|robot check|(human|bot) verification|client challenge|vercel security checkpoint)"
    r"\W*(cloudflare)?",
    re.IGNORECASE,
)
_CHALLENGE_WORDS = re.compile(
    r"(please )?((verify(ing)?|confirm|prove|making sure) (that )?you( a|'|’)re"
    r" (a |not a )?(human|robot|bot)\b"
    r"|checking (your browser( before|\W*$)|if the site connection is secure)"
    r"|are you a (robot|human)\W*$"
    r"|pardon our interruption|enable javascript and cookies to continue"
    r"|complete the (security check|captcha)"
    r"|our systems have detected unusual traffic|sorry, you have been blocked)",
    re.IGNORECASE,
)
# An article may have a challenge's title, so the other text or the markup must confirm it.
_CHALLENGE_INSTRUCTION = re.compile(
    r"ray id|reference (id|#)|ddos|(enable|disable)\w* (javascript|cookies)|your (browser|request|ip|network)"
    r"|your connection|unusual (traffic|activity)|(you( a|'|’)re|i['’]m) (a |not a )?(human|robot|bot)\b"
    r"|press (and|&) hold|few seconds|to continue|to proceed|redirect|(check|click|tick) the box"
    r"|(type|enter) the (characters|text|code)|please (wait|verify|confirm|complete|solve)|captcha below",
    re.IGNORECASE,
)
_CHALLENGE_WIDGET = re.compile(
    r"<(?:script|iframe|form|div|img|input)\b[^<>]*(?:captcha|turnstile|challenge)", re.I
)
_PLACEHOLDER = re.compile(
    r"\W*((loading|please wait|redirecting|skip to|chargement|cargando|carregando|caricamento"
    r"|wird geladen|laden|загрузка|読み込み中|加载中)( \w+){0,2}\W*)?"
    r"|(?!.*[$€£¥₹]).{0,120}\b((enable|turn on|activate) javascript"
    r"|(app|application|site|website|page|we) (requires?|needs?) javascript(?! (knowledge|skills|experience))"
    r"|(requires?|needs?) javascript (to |in order to |enabled)"
    r"|(works?|runs?|functions?|available|loads?)( \w+)? without javascript).{0,120}"
    r"|javascript is (required|disabled).{0,120}",
    re.IGNORECASE,
)
_HAS_EMPTY_MOUNT = etree.XPath(
    "boolean(//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or @id='___gatsby' or @id='svelte'"
    " or @ng-view or self::app-root][not(.//a or .//img)])"
)
_HAS_CONTENT = etree.XPath(
    "boolean((//a[@href] | //img | //frame | //iframe | //video | //nav | //header | //footer"
    " | //input[not(@type='hidden' or ancestor::*[@hidden or contains(@style, 'none')])])"
    "[not(ancestor::noscript or ancestor::template)])"
)


def is_bot_challenge(tree: Element, title: str) -> bool:
    """Return whether the page is only a bot challenge. One that embeds or discusses a captcha is not."""
    if next(islice(tree.iter("a"), _MAX_CHALLENGE_LINKS, None), None) is not None:
        return False
    texts, length = [], 0
    for text in _iter_visible_texts(tree):
        texts.append(text)
        length += len(text)
        if length > _MAX_CHALLENGE_TEXT_LENGTH:
            return False
    if _CHALLENGE_TITLE.fullmatch(title):
        if not texts or any(map(_CHALLENGE_WORDS.search, texts)):
            return True
    elif any(map(_CHALLENGE_WORDS.match, [title, *texts[:1]])):
        other_texts = [text for text in texts if text != title and not _CHALLENGE_WORDS.match(text)]
        if not other_texts or any(map(_CHALLENGE_INSTRUCTION.search, other_texts)):
            return True
        if _CHALLENGE_WIDGET.search(etree.tostring(tree, encoding="unicode")):
            return True
    return _CHALLENGE_MARKUP.search(etree.tostring(tree, encoding="unicode")) is not None


def is_script_shell(tree: Element) -> bool:
    """Return whether the page has a script, and no content but placeholder text such as "Loading"."""
    return _loads_script(tree) and has_only_placeholders(tree)


def has_only_placeholders(tree: Element) -> bool:
    """Return whether the page has no content but placeholder text such as "Loading"."""
    layout_elements = frozenset(iter_elements(tree, "nav", "header", "footer"))
    if not all(map(_PLACEHOLDER.fullmatch, _iter_visible_texts(tree, layout_elements))):
        return False
    return bool(_HAS_EMPTY_MOUNT(tree)) or not _HAS_CONTENT(tree)


def _loads_script(tree: Element) -> bool:
    return any(map(is_executable_script, iter_elements(tree, "script"))) or any(
        link.get("as") == "script" or link.get("rel") == "modulepreload"
        for link in iter_elements(tree, "link")
    )


def is_executable_script(script: Element) -> bool:
    script_type = script.get("type", "").lower()
    return script_type in ("", "module") or "script" in script_type


def _iter_visible_texts(tree: Element, skip: frozenset[Element] = frozenset()) -> Iterator[str]:
    return (
        collapse_whitespace(text)
        for event, text, _ in walk_visible_tree(tree, skip)
        if event == TEXT and not text.isspace()
    )
