"""Finds evidence in a page's URL and main headings that its plans are not the site's current offer."""

import re
from urllib.parse import unquote, urlsplit

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.page_facts import PageFacts

TITLE_SEPARATOR = re.compile(r" [|–—·-] ")

_PATH_END = r"(?:[-/](?:plans?|pricing|prices|tiers|levels|packages|options|preise|tarifs))*$"
_TOPIC_PATHS = {
    "competitor": re.compile(
        r"[-/](?:vs|versus|alternatives?|alternativen|alternativas?|competitors?)(?:[-/]|$)"
        r"|/(?:compare|comparisons?|vergleich|comparatif|reviews?)/(?!(?:[\w-]*-)?(?:plans|pricing|editions)$)."
    ),
    "support": re.compile(rf"/(?:(?:premium|enterprise|technical|paid)-)?(?:support|soporte|sla){_PATH_END}"),
    "supplement": re.compile(rf"/(?:add-?ons|extras){_PATH_END}|/(?:add-?ons|integrations|marketplace)/."),
}
_BILLING_COMPARISON = re.compile(r"(?:monthly|annual|yearly|free)-vs-")
_SUPPORT_AS_PRODUCT = re.compile(r"\b(?:support(?:ers?| us| our)|member\w*|donat\w+|software)\b", re.I)
_SUPPORT_HEADING = re.compile(r"(?:customer|product) support|kundensupport|support client", re.IGNORECASE)
_NAME = r"([A-Z]\w+)"
_NAMED_PRICING = re.compile(rf"{_NAME}(?:['’]s)? (?i:pricing|plans|prices)")
_ARTICLE_HEADINGS = (
    re.compile(
        rf"^{_NAME} (?i:(?:pricing )?review(?: 20\d\d| ?[:(]|$)|pricing (?:explained|guide|breakdown))"
    ),
    re.compile(rf"^(?i:how much (?:does|is)|was kostet|combien coûte|¿?cuánto cuesta) {_NAME}"),
    re.compile(rf"\b(?i:(?:better|cheaper) than) {_NAME}"),
    re.compile(rf"^(?i:is) {_NAME} (?i:worth)"),
    re.compile(rf"\b(?i:(?:switch|migrat|mov)(?:e|ing)? from) {_NAME}"),
)


def find_page_topics(facts: PageFacts, page_headings: list[str]) -> set[str]:
    """Return the keys of TOPIC_EXAMPLES that the URL's path or `page_headings` give the whole page."""
    path = re.sub(r"(?:/index)?\.\w+$", "", unquote(urlsplit(facts.page.url).path).lower()).rstrip("/")
    path = _BILLING_COMPARISON.sub("", path.replace("_", "-"))
    topics = {topic for topic, pattern in _TOPIC_PATHS.items() if pattern.search(path)}
    if any(map(_SUPPORT_AS_PRODUCT.search, page_headings)):
        topics.discard("support")
    elif any(map(_SUPPORT_HEADING.fullmatch, page_headings)):
        topics.add("support")
    # On `/products/x/pricing`, a name that is not the site's is that of one of its products.
    if not price_words.PRICING_TITLE.fullmatch(path.rpartition("/")[2]) and any(
        _is_other_vendor(facts, match[1])
        for text in page_headings
        for pattern in _ARTICLE_HEADINGS
        if (match := pattern.search(text))
    ):
        topics.add("competitor")
    return topics


def is_rival_heading(facts: PageFacts, heading: str) -> bool:
    """Return True for "Globex pricing" on a page of Acme that also has the heading "Acme pricing"."""
    match = _NAMED_PRICING.fullmatch(heading)
    if match is None or not _is_other_vendor(facts, match[1]):
        return False
    texts = (facts.text_tree.get_text(each.start, each.end) for each in facts.headings if each.tag != "h1")
    return any(_is_site_name(facts, other[1]) for text in texts if (other := _NAMED_PRICING.fullmatch(text)))


def _is_other_vendor(facts: PageFacts, name: str) -> bool:
    """Return whether `name` is not the site's name, nor a common word as in "Code review"."""
    common_word = rf"(?<![\w./@]){re.escape(name.lower())}\b(?!\.\w)"
    return not _is_site_name(facts, name) and re.search(common_word, facts.text_tree.text) is None


def _is_site_name(facts: PageFacts, name: str) -> bool:
    page = facts.page
    site_names = [
        urlsplit(page.url).hostname or "",
        *TITLE_SEPARATOR.split(page.title)[1:],
        *page.tree.xpath("//meta[@property='og:site_name']/@content | //a[@href='/']//@alt"),
        *page.tree.xpath("//a[@href='/']//text()"),
    ]
    return any(name.lower() in text.lower() for text in site_names)
