"""Recognises the messages that a page shows in place of its earlier content."""

import re
from typing import Literal

from msgspec import Struct

from trailhound.web.html.page import Page

type Notice = Literal["", "maintenance", "discontinued", "empty"]

_MAX_NOTICE_PAGE_CHARS = 1200
_MAX_SNAPSHOT_CHARS = 500_000
_MIN_SENTENCE_WORDS = 3
_MAINTENANCE = re.compile(
    r"(?:under(?:going)?|for|scheduled|planned|routine|site|system|some|performing|in) maintenance"
    r"|maintenance (?:mode|in progress|break|window|work)|^\W*maintenance\W*$"
    r"|\b(?:be|are) (?:right )?back\b|back (?:soon|shortly|online)|try again (?:later|in a|soon|shortly)"
    r"|(?:site|service|server|page|store|shop|we)(?: is| are|['’]re)? (?:\w+ly )?(?:unavailable|offline|down)"
    r"|technical (?:difficult|problem|issue)|something went wrong"
    r"|(?:internal server|database|unexpected) error"
    r"|an error (?:has )?occurred|error establishing|bad gateway|gateway time|too many requests"
    r"|you are (?:now )?in (?:line|the queue)|session (?:has )?expired"
    r"|(?:sign|log) ?in to (?:continue|view|see)"
    r"|wartungs(?:arbeiten|modus)|gleich (?:wieder|zurück)|en maintenance|maintenance en cours"
    r"|(?:en|de) mantenimiento|em manutenção|in manutenzione|(?:in|wegens) onderhoud|przerwa techniczna"
    r"|prace (?:techniczne|konserwacyjne)|underhåll pågår|bakım (?:çalışma|modu)|технические работы"
    r"|техническ\w+ обслуживани|メンテナンス中|[维維][护護]中|系[统統][维維][护護]|점검 ?중",
    re.IGNORECASE | re.MULTILINE,
)
_DISCONTINUED = re.compile(
    r"no longer (?:available|sold|for sale|listed|offered|accepting)|\bdiscontinued\b"
    r"|has (?:been (?:removed|deleted|filled|withdrawn)|expired)|nicht mehr (?:verfügbar|erhältlich)"
    r"|n['’]est plus disponible|ya no está disponible|non è più disponibile|não está mais disponível"
    r"|niet meer (?:beschikbaar|leverbaar)|больше не доступ|販売終了|已下架",
    re.IGNORECASE,
)
_EMPTY = re.compile(
    r"\b(?:no|0) (?:\w+ ){0,2}(?:products|results|items|jobs|openings|positions|vacancies|events|listings"
    r"|entries|posts|articles|offers|matches|records)\b|nothing (?:here|found|to show)"
    r"|keine (?:\w+ )?(?:produkte|ergebnisse|artikel|stellen|treffer)|aucune? (?:produit|résultat|offre)"
    r"|no hay (?:productos|resultados)|nessun (?:prodotto|risultato)|geen (?:producten|resultaten)",
    re.IGNORECASE,
)


class PageSnapshot(Struct, array_like=True):
    """What a page shows when it is read again. It explains why records are missing."""

    title: str
    text: str
    """All visible text."""
    main_text_length: int
    notice: Notice = ""
    has_sentence: bool = False
    """Whether the main text has a line of several words besides the title, which may be a message."""


def take_snapshot(page: Page) -> PageSnapshot:
    lines = [block.text for block in page.blocks]
    main_text = "\n".join(lines)
    text = page.text
    return PageSnapshot(
        title=page.title,
        text=text[:_MAX_SNAPSHOT_CHARS],
        main_text_length=len(main_text),
        notice=find_notice(f"{page.title}\n{text if len(text) <= _MAX_NOTICE_PAGE_CHARS else main_text}"),
        has_sentence=any(
            line not in page.title and (len(line.split()) >= _MIN_SENTENCE_WORDS or not line.isascii())
            for line in lines
        ),
    )


def find_notice(text: str) -> Notice:
    """Return the kind of message in `text`, or "" if it has none or is too long to be only a message."""
    if len(text) > _MAX_NOTICE_PAGE_CHARS:
        return ""
    if _MAINTENANCE.search(text):
        return "maintenance"
    if _DISCONTINUED.search(text):
        return "discontinued"
    return "empty" if _EMPTY.search(text) else ""
