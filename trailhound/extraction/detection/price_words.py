"""The words that qualify an amount of money, in the most common languages of the web."""

import re
from collections.abc import Sequence
from typing import Literal

from trailhound.web.html.visible_text import make_word_set


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_MONTH = (
    r"(?:mo|mos|mon|mth|mnth|mnd|month|monthly|pcm|pm|p/m|monat|monatlich|mtl|mois|mensuel\w*|mes|mês"
    r"|mensual\w*"
    r"|mensal|mese|mensile|maand|mån\w*|måned|md|kk|mies\w*|měs\w*|мес\w*|міс\w*|ay|aylık|bulan|bln|tháng)\b"
    r"|[月월]|شهر|ماه"
)
_YEAR = (
    r"(?:yr|year|yearly|annum|annual|annually|jahr|jährlich|an|année|annuel\w*|año|ano|anual\w*|anno|annuo"
    r"|all['’]anno|jahres(?:beitrag|preis|gebühr)"
    r"|jaar|år|rok|rocznie|год|рік|yıl|yıllık|tahun|năm|vuosi|p\. ?a|p/[aj])\b|[年년]|سنة"
)
_OTHER_PERIOD = (
    r"(?:wk|week|weekly|day|daily|hr|hour|hourly|minute|quarter|quarterly|one[- ]?(?:time|off)|once|lifetime"
    r"|woche|tag|stunde|einmalig|semaine|jour|heure|semana|día|dia|hora|único|única|trimestre|semestre)\b"
    r"|\d+[ -]?(?:months?|years?|monate|mois|meses)\b|(?:[2-9]|\d\d) ?(?:mos?|yrs?)\b|pay once"
)
_ANY_PERIOD = rf"(?:(?P<other>{_OTHER_PERIOD})|(?P<month>{_MONTH}|(?<=/)[m]\b)|(?P<year>{_YEAR}|(?<=/)y\b))"
_CONNECTOR = (
    r"(?:per|a|an|each|every|for|pro|im|par|por|al|ao|el|cada|i|om|na|za|в|за|(?:if |when )?(?:billed|paid))"
)
_UNIT = (
    rf"(?:(?:/|{_CONNECTOR} )\s?(?:[^\W\d]+ ??){{1,2}}?|[A-Z]{{3}}|HT|TTC"
    r"|\+ ?\w+|[(（]?\w\w[)）]|\(\w+\)|ex\w*\.? VAT)"
)

PERIOD = _compile(rf"[\s*+(.,]*(?:{_UNIT}[\s,]*){{0,2}}?(?:[/／]\s?|{_CONNECTOR} |(?<!\w)){_ANY_PERIOD}")
"""Matches the text after an amount if it names a period: `/mo`, `per user per year`."""
_PERIOD_LABEL = _compile(
    rf"(?<!\w){_ANY_PERIOD}(?: (?:price|fee|cost|plan|rate|billing|subscription)|額|あたり)?[\s:：(]*$"
)
_REQUESTED_PERIOD = _compile(
    r"(?P<month>month|\bmo\b|monat|\bmois\b|mensu|\bm[eê]se?\b|mensa|mensil|maand|månad|miesi|меся[цч]|[月월])"
    r"|year|annu|anual|jahr|jährl|\bpar an\b|\baño|jaar|\bгод|[年년]"
)
_STATED_PERIOD = _compile(
    r"(?:prices?|fees?|rates?)[^.]{0,30} (?:per|a) (?:month|year)|(?:annual|yearly|monthly) (?:prices|fees"
    r"|rates|plans)"
)
_USAGE_UNIT = _compile(
    r" ?(?:/|per )\s?(?!user|seat|member|person|editor|agent|site|licen[cs]e|workspace|team)\w"
)
_PERIOD_START = _compile(
    r"[(\s]*(?:[/／]|(?:per|pro|par|por|al|billed|paid|one[- ]?(?:time|off)|pay once"
    r"|lifetime (?:access|licen[cs]e))\b)"
)
PRICING_TITLE = _compile(
    r"\b(?:pricing|plans|tarif\w*|preise|precios|planes|preços|planos|prezzi|тариф\w*)\b|料金"
)
BILLED_YEARLY = _compile(
    r"(?:billed|paid|charged|pay|billing|payment),? (?:\w+ )?(?:annual|yearly|per year)|annual (?:billing"
    r"|plan"
    r"|commit|contract|subscription)|jährlich|annuellement|anualmente|annualmente|年払|年付"
    r"|(?:engagement|paiement|facturation) annuel|(?:pago|facturación|pagamento) anual|jaarlijks"
    r"|(?:^|\()(?:annual(?:ly)?|yearly)(?:\)|:?$)|\b(?:12|24|36)[- ]months? (?:term|contract|commitment)"
)
BILLED_MONTHLY = _compile(
    r"(?:billed|paid|charged|pay) monthly|month[- ]to[- ]month|monthly billing|月払"
    r"|monatliche[rn]? (?:zahl|abrechnung)|(?:paiement|facturation) mensuel|(?:pago|facturación) mensual"
    r"|(?:^|\()monthly(?:\)|:?$)"
)
TOGGLE_WORDS = dict.fromkeys(
    ("monthly", "mensual", "mensuel", "monatlich", "mensal"), "month"
) | dict.fromkeys(("yearly", "annual", "annually", "anual", "annuel"), "year")
"""The period by the name of one side of a billing toggle."""

FREE = _compile(
    r"(?<=[\n\x1f:–—-]) ?(?:forever |always |100% )?(?P<word>free|gratis|grátis|gratuit[eoa]?|kostenlos"
    r"|бесплатно|無料|免费|免費|무료"
    r"|ücretsiz|miễn phí|za darmo|zdarma)(?: forever| for life| for ever| to use| of charge"
    r"| ?/ ?\w{2,8})?[ !*]?(?=[\n\x1f])"
)
"""Matches an element or a line that says only "Free"."""
ON_REQUEST = _compile(
    r"^(?:custom|enterprise pricing|request|get in touch|contact|let['’]s talk|talk to|get a quote"
    r"|on request|call |auf anfrage|individuell|sur devis"
    r"|sur mesure|a medida|personalizad|a consultar|sob consulta|su richiesta|お問い?合わ?せ|по запросу|tbd)"
)
"""Matches the text that stands in place of a price that is not published."""

OLD_LABEL = _compile(
    r"(?<!\w)(?:was|were|msrp|rrp|srp|uvp|pvp recomendado|statt|list(?: price)?|retail(?: price)?|reg\.?"
    r"|compare(?:d)? (?:at|to)(?: price)?|orig(?:\.|inally|inal price)(?: was)?|(?:old|previous) price"
    r"|previously|normally|usually|instead of|au lieu de|antes|prix conseillé|старая цена|定価)[\s:*]*$"
)
OLD_CLASS_WORDS = make_word_set("msrp rrp uvp listprice oldprice wasprice strikethrough strike crossed")
REGULAR_LABEL = _compile(r"(?:regular|normal|original|standard)(?:er)? ?(?:price|preis)?[\s:]*$")
RENEWAL_LABEL = _compile(r"\b(?:renews?|renewal(?: price)?)(?: at| for)?[\s:]*$")
SALE_LABEL = _compile(r"(?:sale|now|current|our|your|special|jetzt|nur|ahora)(?: price)?(?: is)?[\s:]*$")

INCIDENTAL_LABEL = _compile(
    r"(?<!\w)(?:sav(?:e|es|ings?)|discount|over|above|under|spend|worth|(?<!best )(?<!great )value"
    r"|shipping|delivery|postage"
    r"|express|for both|includes|first (?:month|\d+ months)(?: for| only| just)*"
    r"|payments? of|installments? of|as low as|deposit|(?:sub)?total|set-?up(?: fee)?|extra|additional|coupon"
    r"|credits?|earn|rebate|sparen?|ersparnis|versand\w*|économisez|livraison|dont|ahorr\w+|envío|economize"
    r"|einrichtung\w*|activation(?: fee)?|mise en service|frais d['’]installation|cuota de alta|初期費用"
    r"|скидка|экономия|доставка)(?: up to| of)?[\s:(]*$|^\+$"
    r"|\b(?:extra|additional|add-?ons?|overage|saved|raised)\b[^.]{0,30}$"
    r"|(?:shipping|delivery|versand|livraison|envío|frete|spedizione|verzending)[^.\d]{0,25}"
    r"\b(?:from|ab|über|dès|partir de|desde|acima de|da|oltre|vanaf|boven)\s*$"
)
INCIDENTAL_SUFFIX = _compile(
    r"[\s)]*(?:off\b|discount|savings?|(?:in |of |free )*credits?|shipping|delivery|value|gift|coupon|rebate"
    r"|(?:/ ?\w+ |per month |a month )?(?:for (?:the |your )?first|for \d+ (?:months|days)"
    r"|(?:the )?first (?:month|\d))"
    r"|versand|de livraison|de envío|cash ?back|or more|and (?:up|over)|set-?up|deposit|rabatt"
    r"|de réduction|de descuento"
    r"|(?:/|per )\s?(?:\d+ ?)?(?:oz|fl|lb|kg|g|ml|l|count|ct|serving|extra|additional)\b)"
)
INCIDENTAL_CLASS_WORDS = make_word_set(
    "save saving savings saved shipping delivery installment installments affirm klarna afterpay financing"
    " subtotal minicart coupon ecotax"
)


def find_period(label: str, suffix: str, lines: Sequence[str]) -> Literal["month", "year", "other"] | None:
    """Return the period that an amount pays for, from the text before it, after it, or on the next lines."""
    match = PERIOD.match(suffix) if suffix else None
    match = match or _PERIOD_LABEL.search(label) or _match_following_period(lines)
    if match is None:
        is_usage = (
            _USAGE_UNIT.match(suffix) and suffix.isascii() and not _REQUESTED_PERIOD.search(" ".join(lines))
        )
        return "other" if is_usage else None
    return "month" if match["month"] else "year" if match["year"] else "other"


def _match_following_period(lines: Sequence[str]) -> re.Match[str] | None:
    """Match a period in the `lines` after an amount, but not a feature such as "Daily backups"."""
    text = " ".join(lines)
    if (match := PERIOD.match(text)) is None:
        return None
    is_whole_line = any(match.end() == len(" ".join(lines[:count]).rstrip(".*) ")) for count in (1, 2, 3))
    return match if is_whole_line or _PERIOD_START.match(text) else None


def find_requested_period(description: str) -> Literal["month", "year"] | None:
    """Return the first period that the description of a price field names."""
    match = _REQUESTED_PERIOD.search(description)
    return None if match is None else "month" if match["month"] else "year"


def find_stated_period(text: str) -> Literal["month", "year"] | None:
    """Return the period in a remark such as "All prices are per year", unless `text` names both periods."""
    periods = {"month" if match["month"] else "year" for match in _REQUESTED_PERIOD.finditer(text)}
    return find_requested_period(text) if len(periods) == 1 and _STATED_PERIOD.search(text) else None
