"""Finds the amounts of money on a page, with what the text around each says about it."""

import re
from bisect import bisect_left
from itertools import zip_longest
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.text_tree import BOUNDARY, Node, TextTree, clean_text
from trailhound.text.currencies import CURRENCY_PATTERN
from trailhound.text.numbers import get_decimal_mark, parse_number_candidates
from trailhound.web.html.visible_text import get_element_text, has_cents_class

type Period = Literal["month", "year", "other"]

_CURRENCY = (
    rf"(?:(?:(?<![A-Za-z])(?:US|CA|AU|NZ|HK|MX|NT|[ACRS]) ?)?\$|{CURRENCY_PATTERN}|[₦₱₡₸￥₵৳円元원]"
    r"|(?<![^\W\d])(?:BRL|MXN|COP|ARS|CLP|NZD|SGD|HKD|CNY|RMB|KRW|RUB|UAH|CZK|HUF|RON|BGN|ZAR|AED|SAR|IDR|VND"
    r"|NGN|KES|KSh|MAD|DH|DA|DT|NPR|PKR|BDT|LKR|EGP|ILS|TWD|PHP|PEN|XOF|XAF|GHS|MYR|THB|FCFA|TL|Ft|Rp|RM"
    r"|lei|грн|лв|р(?=\.)|рубл\w+|đ|[Ee]uros?|تومان|ريال)(?![^\W\d]))"
)
_GAP = rf"[ {BOUNDARY}]{{0,6}}"
_NUMBER = (
    r"(?P<integer>\d{1,3}(?:[ .,'’]\d{3}(?!\d))+|\d\d?(?:,\d\d)+,\d{3}|\d{1,9})"
    rf"(?:(?:{BOUNDARY}{_GAP}|\s{{1,8}}(?<=[\n{BOUNDARY}])(?=[.,]\d\d(?:[\n{BOUNDARY}]| ?[/€])))?"
    rf"(?P<mark>[.,]){BOUNDARY}*(?P<fraction>\d{{1,4}})(?!\d)"
    rf"|{_GAP}{BOUNDARY}(?P<cents>\d\d)(?={BOUNDARY})|[.,][-–])?"
)
_NUMBER_REGEX = re.compile(rf"(?<![\d.,]){_NUMBER}")
_CURRENCY_BEFORE = re.compile(rf"({_CURRENCY}\.?)(\s{{0,8}})$")
_CURRENCY_AFTER = re.compile(rf"(\s{{0,8}})({_CURRENCY})")
_INFIX_CURRENCY = re.compile(rf"{BOUNDARY}{{0,3}}€{BOUNDARY}{{0,3}}(\d\d)(?![\d%]|[.,]\d|{_GAP}€)")
"""Matches the rest of an amount such as `4€99`."""
_NUMBER_WITHOUT_CURRENCY = re.compile(rf"\s{{0,8}}\d[\d.,]*+(?!\s{{0,4}}{_CURRENCY})")
_MULTIPLIER = re.compile(r" ?(?:[kKMB]\b|[mb]n?\b|[mb]illion|trillion|[MB]illion|Mio|млн|万|億)")
# The other end of a range that has one currency sign: `$18–22`, `60-80 €`.
_UPPER_BOUND = re.compile(r"[kK]?[-–](\d(?:[\d.,]*\d)?)(?![\d%]| (?!per |an? )\w)")
_LOWER_BOUND = re.compile(r"(?<![\w.,-])\d(?:[\d.,]*\d)?[-–]\Z")
_RANGE_CONNECTOR = re.compile(r"[-–—~]|to|bis|à")
_PRICE_CLASS_WORDS = frozenset(("price", "amount", "cost", "preis", "prix", "precio", "money", "fee"))
_MONTHLY_ATTRIBUTE = re.compile(r"data-(?:price-)?month(?:ly)?(?:-price|-amount)?")
_DIGITS = re.compile(r"\d(?:[\d.,]*\d)?")
_SIGN = re.compile(rf"[\s(][+−-]{BOUNDARY}?\Z")
_CLAUSE_SEPARATOR = re.compile(r"[.,;] |[(|·•–—]| - |\b(?:or|oder|ou)\b")
_MAX_LABEL_LENGTH = 30
_CONTEXT_LENGTH = 70
_MAX_WRAPPER_LENGTH = 140


class Amount(Struct):
    """An amount of money, or a word such as "Free"."""

    start: int
    end: int
    text: str
    """The amount as it is displayed, with a decimal mark before superscript cents."""
    value: float
    """The most probable value, which is only used to compare amounts."""
    owner: Node
    currency: str = ""
    is_word: bool = False
    is_ambiguous: bool = False
    """Whether digits follow that may or may not be cents."""
    period: Period | None = None
    is_billed_yearly: bool = False
    is_billed_monthly: bool = False
    is_old: bool = False
    is_incidental: bool = False
    """Whether it is a saving, a threshold, an instalment or a surcharge."""
    label: str = ""
    """The text just before it."""
    billing_label: str = ""
    """The end of `label` if it states the billing interval, as "Billed annually:" does."""
    suffix: str = ""
    """The text just after it."""
    words: frozenset[str] = frozenset()
    """The `Node.words` of the small elements around it."""
    attribute: str = ""
    """The attribute that states the amount, if a script displays it only when a toggle is switched."""
    extra_length: int = 0
    """The number of other characters on its line."""


class AmountIndex:
    """The amounts of a page, by offset."""

    def __init__(self, text_tree: TextTree) -> None:
        self.amounts = _merge_ranges(
            text_tree, sorted(_find_amounts(text_tree), key=lambda amount: amount.start)
        )
        self._offsets = [amount.start for amount in self.amounts]
        for index, amount in enumerate(self.amounts):
            next_start = self._offsets[index + 1] if index + 1 < len(self.amounts) else len(text_tree.text)
            _describe_amount(text_tree, amount, self.amounts[index - 1] if index else None, next_start)
        for amount, following in zip_longest(self.amounts, self.amounts[1:]):
            _describe_billing(text_tree, amount, following)
        self.amounts = [side for amount in self.amounts for side in _split_toggle_sides(amount)]
        self._offsets = [amount.start for amount in self.amounts]

    def get_amounts(self, start: int, end: int) -> list[Amount]:
        return self.amounts[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]


def _find_amounts(text_tree: TextTree) -> list[Amount]:
    amounts: list[Amount] = []
    for match in _NUMBER_REGEX.finditer(text_tree.text):
        previous_end = amounts[-1].end if amounts else 0
        if match.start() >= previous_end and (amount := _read_amount(text_tree, match, previous_end)):
            amounts.append(amount)
    for match in price_words.FREE.finditer(text_tree.text):
        start, end = match.span("word")
        amounts.append(Amount(start, end, match["word"], 0, text_tree.get_owner(start), is_word=True))
    return amounts


def _read_amount(text_tree: TextTree, match: re.Match[str], previous_end: int) -> Amount | None:
    """Return the amount whose number is `match`, or None if that number is not money."""
    text, (start, end) = text_tree.text, match.span()
    owner = text_tree.get_owner(start)
    number, is_ambiguous = match["integer"], False
    if match["fraction"]:
        number += match["mark"] + match["fraction"]
    elif match["cents"]:
        cents_node = text_tree.get_owner(match.start("cents"))
        if cents_node.tag in ("sup", "small") or has_cents_class(cents_node.element):
            mark = "," if "." in number else get_decimal_mark(text_tree.page.tree.get("lang", "")) or "."
            number += ("." if "," in number else mark) + match["cents"]
        else:
            is_ambiguous = True
    before = _CURRENCY_BEFORE.search(text, max(previous_end, start - 16), start)
    after = _CURRENCY_AFTER.match(text, end)
    if not before and match[0] == match["integer"] and (infix := _INFIX_CURRENCY.match(text, end)):
        number = f"{number},{infix[1]}"
        value = float(max(parse_number_candidates(number), default=0))
        return Amount(start, infix.end(), f"{number} €", value, owner, "€")
    if after and _starts_next_amount(text, after):
        after = None
    if before and after and "\n" in before[2] and "\n" not in after[1]:
        before = None
    if before:
        currency, start = before[1], before.start()
        displayed = f"{currency}{' ' if ' ' in before[2] and BOUNDARY not in before[2] else ''}{number}"
        if after and after[2].isalpha() and "\n" not in after[1]:
            end = after.end()
    elif after:
        currency, end = after[2], after.end()
        displayed = f"{number}{' ' if ' ' in after[1] else ''}{currency}"
    elif _is_bare_price(text_tree, owner, start, end):
        currency, displayed = "", number
    else:
        return None
    if before and (upper := _UPPER_BOUND.match(text, end)) and len(upper[1]) >= len(match["integer"]):
        displayed, end = displayed + upper[0], upper.end()
    elif after and not before and (lower := _LOWER_BOUND.search(text, max(previous_end, start - 12), start)):
        displayed, start = lower[0] + displayed, lower.start()
    if multiplier := _MULTIPLIER.match(text, end):
        displayed, end = displayed + multiplier[0], multiplier.end()
    value = float(max(parse_number_candidates(number.replace("’", "'")), default=0))
    return Amount(start, end, displayed, value, owner, currency, is_ambiguous=is_ambiguous)


def _starts_next_amount(text: str, currency: re.Match[str]) -> bool:
    """Return whether a currency between two numbers belongs to the second."""
    following = text[currency.end() : currency.end() + 8]
    gap = following[: len(following) - len(following.lstrip())]
    if "\n" in currency[1]:
        return following.lstrip()[:1].isdigit()
    is_attached = "\n" not in gap and (
        not gap or currency[2] in "$£" or (BOUNDARY in currency[1] and " " not in gap)
    )
    return is_attached and _NUMBER_WITHOUT_CURRENCY.match(text, currency.end()) is not None


def _is_bare_price(text_tree: TextTree, owner: Node, start: int, end: int) -> bool:
    """Return whether a number without a currency is the whole text of an element named as a price."""
    if owner.end - owner.start > end - start + 12 or not owner.parent:
        return False
    if _PRICE_CLASS_WORDS.isdisjoint(owner.words) and "price" not in owner.parent.words:
        return False
    line_start, line_end = text_tree.get_line_range(start, end)
    rest = text_tree.get_text(end, line_end)
    return not text_tree.get_text(line_start, start) and (not rest or bool(price_words.PERIOD.match(rest)))


def _merge_ranges(text_tree: TextTree, amounts: list[Amount]) -> list[Amount]:
    """Join the two ends of each range, such as `$10 - $20`, into one amount."""
    merged: list[Amount] = []
    for amount in amounts:
        last = merged[-1] if merged else None
        if last and amount.start - last.end < 12 and last.value < amount.value and not last.is_word:
            connector = text_tree.get_text(last.end, amount.start)
            if _RANGE_CONNECTOR.fullmatch(connector):
                last.text, last.end = f"{last.text} {connector} {amount.text}", amount.end
                continue
        merged.append(amount)
    return merged


def _describe_amount(text_tree: TextTree, amount: Amount, previous: Amount | None, next_start: int) -> None:
    """Fill in what the text and the elements around `amount` say about it."""
    previous_end = previous.end if previous else 0
    line_start, line_end = text_tree.get_line_range(amount.start, amount.end)
    amount.extra_length = len(text_tree.get_text(max(line_start, amount.start - 200), amount.start)) + len(
        text_tree.get_text(amount.end, min(line_end, amount.end + 200))
    )
    label_start = max(line_start, previous_end, amount.start - _CONTEXT_LENGTH)
    amount.label = text_tree.get_text(label_start, amount.start)
    amount.suffix = text_tree.get_text(amount.end, min(line_end, next_start, amount.end + _CONTEXT_LENGTH))
    wrappers = [
        node for node in amount.owner.iter_ancestors() if node.end - node.start <= _MAX_WRAPPER_LENGTH
    ][:4]
    own_wrappers = [node for node in wrappers if previous_end <= node.start and node.end <= next_start]
    amount.words = frozenset().union(*(node.words for node in wrappers))
    own_words = frozenset().union(*(node.words for node in own_wrappers))
    if not amount.label and own_wrappers:
        label = text_tree.get_text(own_wrappers[-1].start, amount.start)
        amount.label = label if len(label) <= _MAX_LABEL_LENGTH else ""
    term = "" if amount.label else _find_definition_term(amount)
    amount.label = amount.label or term
    if not amount.label and (heading := _find_period_heading(text_tree, amount, previous)):
        amount.label = heading
    lines = _get_following_lines(text_tree, amount, next_start)
    amount.billing_label = _find_billing_label(amount.label, follows_amount=previous_end > line_start)
    if term:  # The lines that follow are the next term's.
        amount.period = price_words.find_period(term, amount.suffix, []) or price_words.find_requested_period(
            term
        )
    else:
        amount.period = price_words.find_period(amount.label, amount.suffix, lines)
    amount.is_old = (
        amount.owner.is_struck
        or bool(price_words.OLD_LABEL.search(amount.label))
        or not price_words.OLD_CLASS_WORDS.isdisjoint(own_words)
    )
    amount.is_incidental = (
        bool(price_words.INCIDENTAL_LABEL.search(amount.label))
        or bool(_SIGN.search(text_tree.text, max(0, amount.start - 4), amount.start))
        or bool(price_words.INCIDENTAL_SUFFIX.match(amount.suffix))
        or not price_words.INCIDENTAL_CLASS_WORDS.isdisjoint(own_words)
    )


def _get_following_lines(text_tree: TextTree, amount: Amount, next_start: int) -> list[str]:
    """Return the first three lines after `amount`, up to the offset `next_start`."""
    following = text_tree.text[amount.end : min(next_start, amount.end + 2 * _CONTEXT_LENGTH)]
    return [line for line in map(clean_text, following.split("\n")) if line][:3]


def _find_billing_label(label: str, *, follows_amount: bool) -> str:
    """Return the last clause of `label` if it states a billing interval, or "".

    If the line has an earlier amount (`follows_amount`), the first clause describes that one.
    """
    clauses = _CLAUSE_SEPARATOR.split(f"{label} ")
    clause = clauses[-1].strip()
    if follows_amount and len(clauses) == 1 and not clause.endswith(":"):
        return ""
    has_interval = price_words.BILLED_YEARLY.search(clause) or price_words.BILLED_MONTHLY.search(clause)
    return clause if has_interval else ""


def _find_definition_term(amount: Amount) -> str:
    """Return the text of the `dt` before the `dd` that holds `amount` and little else, or ""."""
    for node in amount.owner.iter_ancestors():
        if node.tag == "dd" and node.end - node.start <= amount.end - amount.start + 4:
            term = node.element.getprevious()
            return get_element_text(term)[:_CONTEXT_LENGTH] if term is not None and term.tag == "dt" else ""
    return ""


def _find_period_heading(text_tree: TextTree, amount: Amount, previous: Amount | None) -> str:
    """Return the line before `amount` if it names a period that does not belong to the `previous` amount."""
    start = max(previous.end if previous else 0, amount.start - _CONTEXT_LENGTH)
    lines = [line for line in map(clean_text, text_tree.text[start : amount.start].split("\n")) if line]
    if not lines or not price_words.PERIOD.fullmatch(lines[-1].rstrip(":")):
        return ""
    owner = text_tree.get_owner(start + len(text_tree.text[start : amount.start].rstrip()) - 1)
    is_control = any(node.tag in ("button", "label") for node in owner.iter_ancestors())
    is_taken = (
        previous is not None and len(lines) == 1 and not price_words.find_period(previous.label, "", [])
    )
    return "" if is_control or is_taken else lines[-1]


def _describe_billing(text_tree: TextTree, amount: Amount, following: Amount | None) -> None:
    """Set the billing interval from the side of a toggle that `amount` is on, or else from its text."""
    next_start = following.start if following else len(text_tree.text)
    text = " ".join(_get_following_lines(text_tree, amount, next_start))
    is_last = next_start > amount.end + len(text) + 20
    # In "$8/mo, billed annually $96", the clause describes both amounts.
    if following and following.period == amount.period:
        text = text.removesuffix(following.billing_label)
    text = amount.billing_label or text
    yearly = price_words.BILLED_YEARLY.search(text)
    monthly = price_words.BILLED_MONTHLY.search(text)
    if monthly and not (yearly and yearly.start() < monthly.start()):
        amount.is_billed_monthly = True
    elif yearly and (is_last or amount.suffix or amount.billing_label):
        amount.is_billed_yearly = True
    for node in amount.owner.iter_ancestors():
        words = node.words | {value for value in node.element.values() if value in price_words.TOGGLE_WORDS}
        sides = {price_words.TOGGLE_WORDS[word] for word in words & price_words.TOGGLE_WORDS.keys()}
        if len(sides) == 1:
            amount.is_billed_yearly, amount.is_billed_monthly = "year" in sides, "month" in sides
            break
    if amount.period is None and amount.is_billed_monthly:
        amount.period = "month"


def _split_toggle_sides(amount: Amount) -> list[Amount]:
    """Return `amount`, and the monthly price in a `data-monthly` attribute if another is displayed."""
    displayed = _DIGITS.search(amount.text)
    if displayed is None or amount.is_old or amount.is_incidental:
        return [amount]
    wrappers = (node for node in amount.owner.iter_ancestors() if node.end - node.start <= 40)
    for name, text in (pair for node in wrappers for pair in node.element.items()):
        if _MONTHLY_ATTRIBUTE.fullmatch(name) and len(numbers := _DIGITS.findall(text)) == 1:
            values = parse_number_candidates(numbers[0])
            monthly = replace(amount, period="month", is_billed_monthly=True, is_billed_yearly=False)
            if values & parse_number_candidates(displayed[0]):
                return [monthly]
            monthly.text, monthly.value = (
                amount.text.replace(displayed[0], numbers[0]),
                float(max(values, default=0)),
            )
            monthly.attribute = f'{name}="{text}"'
            return [replace(amount, is_billed_monthly=False, is_billed_yearly=True), monthly]
    return [amount]
