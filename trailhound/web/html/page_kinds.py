"""Recognises pages with status 200 that stand in for content: error, sign-in and parked-domain pages."""

import re
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from trailhound.text.currencies import CURRENCY_PATTERN
from trailhound.urls import get_path
from trailhound.web.html.page import Page
from trailhound.web.html.tag_index import iter_elements
from trailhound.web.html.visible_text import Element, get_element_text
from trailhound.web.session_urls import has_sign_in_word, is_sign_in_url

_MAX_ERROR_TEXT_LENGTH = 400
_MAX_SIGN_IN_TEXT_LENGTH = 800
_MAX_BARE_FORM_TEXT_LENGTH = 200
_MAX_PARKED_TEXT_LENGTH = 3000
_MAX_HEADING_LENGTH = 200
_NOT_FOUND_PHRASES = (
    "not found|not be found|t be found|t exist|not exist|no longer exists|t find|not find|no such page"
    "|nothing found|nicht gefunden|existiert nicht|introuvable|non trouvée|existe pas|no encontrad"
    "|no se encontr|no existe|não encontrad|não existe|non trovat|non esiste|niet gevonden|bestaat niet"
    "|hittades inte|inte hittas|finns inte|ikke funnet|ikke fundet|finnes ikke|findes ikke|ei löy"
    "|nie znaleziono|nie istnieje|nie została znaleziona|nenalezen|nebyla nalezena|nenájden|nem található"
    "|nu a fost găsit|negăsit|nije pronađen|bulunamadı|tidak ditemukan|không tìm thấy|nerastas|nav atrasta"
    "|ei leitud|не найден|не существует|не знайдено|не е намерена|δεν βρέθηκε|見つかりません|存在しません"
    "|未找到|找不到|不存在|찾을 수 없|존재하지 않|غير موجود|یافت نشد|پیدا نشد|לא נמצא|ไม่พบ|नहीं मिला"
)
_NOT_FOUND = re.compile(rf"(?:{_NOT_FOUND_PHRASES})\w*|\b404\b")
_ERROR_EVIDENCE = re.compile(
    rf"{_NOT_FOUND_PHRASES}|(?:error|fehler|erreur|errore?|fout|błąd|ошибка)\W*404|404\W*error"
)
"""The number alone is no evidence: a catalogue has an "Item 404"."""
# A heading is an error message only if it has no other words than these, which excludes "Fix 404 errors".
_FILLER_WORDS = re.compile(
    r"\b(?:o+ps|whoops|uh|oh|sorry|error|http|the|this|that|your?|we|it|is|was|were|are|re|for|requested"
    r"|looking|page|file|url|document|resource|content|product|item|article|post|could|couldn|can|cannot"
    r"|does|doesn|fehler|die|diese|seite|wurde|leider|erreur|cette|la|n|p[aá]gina|esta|erro|errore|fout|deze"
    r"|sidan?|siden|kunde|ble|blev|sivua|stron[ay]|błąd|str[aá]n[ik]\w+|az|oldal|sayfa|halaman|trang|puslapis"
    r"|lapa|lehte|ошибка|страница\w*|сторінк\w|η|σελίδα|페이지를|페이지가|الصفحة|صفحه|הדף|העמוד)\b"
    r"|お探しの|ページ[がは]?|页面|頁面|网页|網頁|ห?น้า(?:นี้)?|पेज|पृष्ठ|[\W_]+"
)
_TITLE_SEPARATOR = re.compile(r" [-–—·•»] |\||::")
_ERROR_TOPIC = re.compile(r"\b404\b|not.?found", re.IGNORECASE)
_ERROR_SUBJECT = re.compile(r"\b(?:page|product|item|article|url|sorry|o+ps|seite|p[aá]gina|страница)\b")
_PRICE = rf"{CURRENCY_PATTERN}\s?\d|\d\s?{CURRENCY_PATTERN}"
_SITE_WIDE_TAGS = ("header", "nav", "aside", "footer", "dialog")
_PARKED = re.compile(
    r"\bdomain(?: name)?(?: \S+\.\S+)? (?:is |may be |might be |has been |has )?"
    r"(?:for sale|parked|expired|available for (?:sale|purchase))|\b(?:buy|purchase|get) this domain"
    r"|\w\.[a-z0-9:]+ (?:is|may be) (?:for sale|parked)|parked (?:domain|free)|domain parking"
    r"|domain (?:steht zum verkauf|kaufen|ist zu verkaufen|kann erworben)|domaine est (?:à|en) ven"
    r"|dom[ií]nio (?:está|è) (?:en|à|a la|in) ven|domein(?:naam)? is te koop"
    r"|домен прода[её]тся|域名.{0,4}出售"
)


def remove_url_echo[Text: (str, bytes)](text: Text, url: str) -> Text:
    """Return `text` without the path and query of `url`, which error pages often repeat. Bytes are UTF-8."""
    for echo in _list_url_echoes(url):
        text = text.replace(echo, "") if isinstance(text, str) else text.replace(echo.encode(), b"")
    return text


@lru_cache(maxsize=16)
def _list_url_echoes(url: str) -> tuple[str, ...]:
    path, target = get_path(url), url[url.index("/", 8) :]
    return tuple(dict.fromkeys([target, unquote(target), path, unquote(path)])) if len(path) > 1 else ()


def is_error_page(page: Page, *, is_redirect_target: bool) -> bool:
    """Return whether the title or a first heading only says "not found", and the page has little text.

    A page whose own path names the error, such as `/status/404`, is about the error, unless a redirect
    led to it. With a price on the page, a bare "Not Found" is the name of a product.
    """
    headings = map(get_element_text, islice(iter_elements(page.tree, "h1"), 2))
    names = [name.lower() for name in dict.fromkeys([page.title, *headings]) if name]
    if not names and next(islice(page.tree.iter(), 20, None), None) is None:
        names = [page.text.partition("\n")[0].lower()]
    messages = [name for name in names if len(name) <= _MAX_HEADING_LENGTH and _NOT_FOUND.search(name)]
    if not any(_is_error_message(remove_url_echo(message, page.url.lower())) for message in messages):
        return False
    if not is_redirect_target and _ERROR_TOPIC.search(page.url, page.url.index("/", 8)):
        return False
    if not any(map(_ERROR_SUBJECT.search, messages)) and _has_price(page):
        return False
    has_evidence = _ERROR_EVIDENCE.search(f"{page.title}\n{page.text}".lower()) is not None
    return has_evidence and _get_main_text_length(page) <= _MAX_ERROR_TEXT_LENGTH


def is_sign_in_page(page: Page, *, is_redirect_target: bool) -> bool:
    """Return whether the page's only purpose is to sign in. A page with a login box beside its text is not.

    After a redirect, less evidence is needed, as many sign-in pages ask for the password in a later step.
    """
    inputs = iter_elements(page.tree, "input")
    password_fields = [field for field in inputs if field.get("type", "").lower() == "password"]
    if not (password_fields or is_redirect_target):
        return False
    has_url, has_title = is_sign_in_url(page.url), has_sign_in_word(page.title)
    # A login box in the site's header is on every page, so it is no evidence.
    has_password_field = any(has_url or not is_site_wide(field) for field in password_fields)
    is_evident = (has_password_field and (has_url or has_title)) or (has_url and has_title)
    if not (is_evident or (is_redirect_target and (has_url or has_password_field))):
        return False
    if not (has_url and has_password_field) and _has_price(page):
        return False
    if is_evident:
        return _get_main_text_length(page) <= _MAX_SIGN_IN_TEXT_LENGTH
    is_candidate = has_url or not page.boilerplate
    return bool(is_candidate and page.text) and _get_main_text_length(page) <= _MAX_BARE_FORM_TEXT_LENGTH


def is_parked_page(page: Page) -> bool:
    """Return whether the title, or the text of a short page, offers a domain for sale."""
    text = page.text if len(page.text) <= _MAX_PARKED_TEXT_LENGTH else ""
    return _PARKED.search(f"{page.title}\n{text}".lower()) is not None


def is_site_wide(element: Element) -> bool:
    """Return whether `element` is in a header, menu, sidebar, footer or dialog, which pages share."""
    return next(element.iterancestors(*_SITE_WIDE_TAGS), None) is not None


def _is_error_message(name: str) -> bool:
    parts = _TITLE_SEPARATOR.split(name)
    return any(
        _NOT_FOUND.search(part) and not _FILLER_WORDS.sub("", _NOT_FOUND.sub(" ", part)) for part in parts
    )


def _has_price(page: Page) -> bool:
    return any(re.search(_PRICE, block.text) for block in page.blocks)


def _get_main_text_length(page: Page) -> int:
    return sum(len(block.text) for block in page.blocks)
