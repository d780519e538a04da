"""Decides whether a part of a page is about something else than the goal, from the headings above it."""

import re
from bisect import bisect_left
from functools import cached_property
from urllib.parse import urlsplit

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.groups import Item
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import Node, clean_text
from trailhound.models.local.records.page_topics import TITLE_SEPARATOR, find_page_topics, is_rival_heading
from trailhound.models.local.records.record_query import RecordQuery

MIN_DOUBTFUL_SCORE = 0.55
"""From this score, a list is used only if the page has no other."""
MIN_UNRELATED_SCORE = 0.72
_MIN_VALUE_PROBABILITY = 0.55
_MAX_HEADING_DISTANCE = 600
_MAX_HEADER_LENGTH = 400
_MAX_CAPTION_WORDS = 4
_SLOGAN_WORDS = 5
_HOME_PATH = re.compile(r"/?(?:index\.\w+)?")
_VERSUS = re.compile(r"\b(?:vs\.?|versus) ", re.IGNORECASE)
_COMPARISON = re.compile(
    r"\b(?:alternatives|alternativen|alternativas|competitors?|how (?:does )?\S+ (?:compares?|stacks? up)"
    r"|compared (?:to|with))\b|^(?:the )?(?:top \d+|\d+ best) ",
    re.IGNORECASE,
)
_NAME_CHOICE = re.compile(r"^[A-Z]\w+ (?:or|oder|ou|o|of) [A-Z]\w+ ?[?:]")
_RIVAL_NAME = re.compile(r"[Aa]lternativ\w+ (?:to|zu|à|a) ([A-Z]\w+)|([A-Z]\w+)[ -][Aa]lternative\b")
_RESPONSE_TIME = re.compile(
    r"\b(?:respon[sd]|repl(?:y|ies)|SLA|reaktionszeit|antwort|réponse|respuesta)", re.I
)
_SUPPORT_WORD = re.compile(r"\bsupport\b", re.IGNORECASE)
_RETIRED_PLANS = re.compile(
    r"\b(?:legacy|retired|discontinued|grandfathered|old|previous|former) (?:plans|pricing|prices)\b", re.I
)
_BILLING_WORD = re.compile(r"month|annual|year", re.IGNORECASE)


class SectionScorer:
    """Scores the items of one page: 0 if they may be records, up to 1 if they belong to another topic."""

    def __init__(self, query: RecordQuery, facts: PageFacts) -> None:
        self._query = query
        self._facts = facts
        self._is_plan = query.record_type == "plan"

    def score_item(self, item: Item) -> float:
        """Return the evidence that `item` is in a section such as "Add-ons", or is another vendor's offer."""
        heading = self._find_heading(item[0])
        page_headings = self._find_page_headings(item[0])
        if self._is_plan and self._is_pricing_page:
            # Its `h1` may be a slogan, such as "Half the price of our competitors".
            slogans = [text for text in page_headings if len(text.split()) >= _SLOGAN_WORDS]
            heading = "" if heading in slogans else heading
            page_headings = [text for text in page_headings if text not in slogans]
        if self._is_plan and price_words.PRICING_TITLE.fullmatch(heading):
            heading = self._find_parent_heading(item[0]) or heading
        if self._is_plan and (
            self._is_comparison(heading, page_headings) or self._is_other_offer(heading, page_headings)
        ):
            return 1
        # On the home page and the pricing page, support may be the vendor's product.
        if self._is_plan and page_headings and not self._is_pricing_page and self._is_support_tier(item):
            return 1
        # A page about people or news may have a section with jobs or events, but not so for support plans.
        is_own_section = not self._is_plan and any(map(self._has_own_topic, (heading, *page_headings)))
        texts = [heading] if is_own_section else [heading, *page_headings]
        return max(self._score_heading(text, item) for text in texts)

    def find_heading_value(self, item: Item, value_type: str) -> str:
        """Return the heading of the section of `item` if it is a `value_type` such as "location", or ""."""
        heading = self._find_heading(item[0])
        probability = self._query.space.classify_values([heading])[value_type] if heading else 0
        return heading if probability >= _MIN_VALUE_PROBABILITY else ""

    @cached_property
    def _is_pricing_page(self) -> bool:
        """Whether the page's title or its path is only a word such as "Pricing"."""
        page = self._facts.page
        texts = [*TITLE_SEPARATOR.split(page.title), urlsplit(page.url).path.strip("/").partition(".")[0]]
        return any(map(price_words.PRICING_TITLE.fullmatch, texts))

    def _score_heading(self, text: str, item: Item) -> float:
        if not text:
            return 0
        topic, score = self._query.space.classify_heading(text)
        if topic not in self._query.unrelated_topics:
            return 0
        if topic == "training" and any(each.period == "month" for each in self._facts.get_amounts(item)):
            return 0
        if topic == "support" and _RESPONSE_TIME.search(self._facts.get_item_text(item)):
            score += 0.2
        is_slogan = self._is_plan and topic != "competitor" and len(text.split()) >= _SLOGAN_WORDS
        return score - 0.1 if is_slogan else score

    def _has_own_topic(self, heading: str) -> bool:
        topic, score = self._query.space.classify_heading(heading) if heading else ("", 0)
        return topic == self._query.record_type and score >= MIN_DOUBTFUL_SCORE

    def _find_page_headings(self, node: Node) -> list[str]:
        """Return the last `h1` before `node` and the start of the title, unless this is a home page."""
        facts = self._facts
        if _HOME_PATH.fullmatch(urlsplit(facts.page.url).path):
            return []
        headings = [each for each in facts.headings if each.tag == "h1" and each.start <= node.start]
        return [*map(self._get_text, headings[-1:]), TITLE_SEPARATOR.split(facts.page.title)[0]]

    def _find_parent_heading(self, node: Node) -> str:
        """Return the `h2` of the section that has an `h3` such as "Pricing" above `node`, or ""."""
        headings = [each for each in self._facts.headings if each.start < node.start and each.tag <= "h3"]
        if len(headings) < 2 or (headings[-2].tag, headings[-1].tag) != ("h2", "h3"):
            return ""
        is_parent = price_words.PRICING_TITLE.fullmatch(self._get_text(headings[-1])) and _find_header(
            headings[-2], list(node.iter_ancestors())
        )
        return self._get_text(headings[-2]) if is_parent else ""

    def _is_other_offer(self, heading: str, page_headings: list[str]) -> bool:
        """Return whether the plans are retired, or the whole page has an unrelated topic."""
        if not _RETIRED_PLANS.search(self._query.objective.goal) and any(
            map(_RETIRED_PLANS.match, (heading, *page_headings))
        ):
            return True
        return not self._query.unrelated_topics.isdisjoint(find_page_topics(self._facts, page_headings))

    def _is_support_tier(self, item: Item) -> bool:
        """Return whether `item` states a response time, and lists only features that are about support."""
        if "support" not in self._query.unrelated_topics:
            return False
        features = [
            self._get_text(each) for node in item for each in node.iter_descendants() if each.tag == "li"
        ]
        return any(map(_RESPONSE_TIME.search, features)) and all(
            _RESPONSE_TIME.search(text) or _SUPPORT_WORD.search(text) for text in features
        )

    def _is_comparison(self, heading: str, page_headings: list[str]) -> bool:
        """Return whether the page, or the section under `heading`, compares vendors or is about a rival."""
        if "competitor" not in self._query.unrelated_topics:
            return False
        rivals = [match[1] or match[2] for text in page_headings if (match := _RIVAL_NAME.search(text))]
        is_about_rival = any(rival in heading for rival in rivals) or is_rival_heading(self._facts, heading)
        return is_about_rival or any(map(self._compares_vendors, (heading, *page_headings)))

    def _compares_vendors(self, text: str) -> bool:
        """Return True for "Acme vs Globex", and False for "Free vs Pro" and "How our plans compare"."""
        if _VERSUS.search(text) or (_NAME_CHOICE.match(text) and not self._is_pricing_page):
            names = re.findall(r"(\w+) (?:vs\.?|versus|or|oder|ou|o|of) (\w+)", text, re.IGNORECASE)
            return not any(
                all(
                    _BILLING_WORD.match(name) or self._query.space.classify_values([name])["plan"] > 0.5
                    for name in pair
                )
                for pair in names
            )
        match = _COMPARISON.search(text)
        return match is not None and not price_words.PRICING_TITLE.search(match[0])

    def _find_heading(self, node: Node) -> str:
        """Return the heading or the caption that introduces the list of `node`, or ""."""
        facts = self._facts
        ancestors = list(node.iter_ancestors())
        index = bisect_left(facts.headings, node.start, key=lambda heading: heading.start)
        # Without an element of its own, an item starts with a heading like those of the items before it.
        level = node.tag if node in facts.headings[index : index + 1] else "h7"
        container = next((each for each in ancestors if each.tag == "table"), node.parent or node)
        if container.children and container.children[0].tag == "caption":
            return self._get_text(container.children[0])
        for heading in reversed(facts.headings[:index]):
            if heading.tag >= level or not (header := _find_header(heading, ancestors)):
                continue
            branch = next(each for each in ancestors if each.parent is header.parent)
            if header.tag == branch.tag and header is not heading and self._is_card(header, branch):
                continue
            if branch is node or branch.start - header.end <= _MAX_HEADING_DISTANCE:
                caption = self._find_caption(container, start=header.end)
                return caption or self._get_text(heading)
            break
        return self._find_caption(container, start=0)

    def _is_card(self, header: Node, branch: Node) -> bool:
        """Return whether `header` is an earlier item or section, and not the introduction of `branch`."""
        has_same_class = (
            header.element.get("class", "").split()[:1] == branch.element.get("class", "").split()[:1]
        )
        return bool(self._facts.get_amounts((header,))) or (has_same_class and len(header.children) > 1)

    def _find_caption(self, container: Node, start: int) -> str:
        """Return the short line just before `container` if it names an unrelated topic, or ""."""
        text = self._facts.text_tree.text[max(start, container.start - 80) : container.start]
        line = clean_text(text.rstrip().rpartition("\n")[2])
        if not line or len(line.split()) > _MAX_CAPTION_WORDS:
            return ""
        owner = self._facts.text_tree.get_owner(container.start - 1)
        if owner.is_boilerplate or any(
            each.tag in ("a", "li", "button", "label") for each in owner.iter_ancestors()
        ):
            return ""
        topic, score = self._query.space.classify_heading(line)
        return line if topic in self._query.unrelated_topics and score >= MIN_UNRELATED_SCORE else ""

    def _get_text(self, node: Node) -> str:
        return self._facts.text_tree.get_text(node.start, node.end)


def _find_header(heading: Node, ancestors: list[Node]) -> Node | None:
    """Return the short element with `heading` that is a child of one of `ancestors`, or None."""
    for node in heading.iter_ancestors():
        if node.end - node.start > _MAX_HEADER_LENGTH or node.tag in ("li", "article", "a", "nav", "aside"):
            return None
        if node.parent in ancestors[1:]:
            return node
    return None
