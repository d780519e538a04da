"""Chooses the amount that a price field describes, among the amounts of one record."""

from collections.abc import Callable, Sequence

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.amounts import Amount
from trailhound.extraction.detection.text_tree import TextTree
from trailhound.models.local.records.record_query import FieldQuery
from trailhound.models.local.records.values import FoundValue
from trailhound.web.html.visible_text import HEADING_TAGS

MIN_PRICE_SCORE = -0.5
_MAX_ADJACENT_DISTANCE = 24
_EMPHASIS_TAGS = ("strong", "b", "ins", *HEADING_TAGS)


def score_amount(field: FieldQuery, amount: Amount) -> float:
    """Return how much `amount` looks like the value of `field`, from its own text and markup."""
    # An amount that starts its line and names a period is followed by its terms, not by a sentence.
    max_prose_penalty = 1 if amount.period and len(amount.label) < 15 else 3
    score = 1.0 - min(max(amount.extra_length - 25, 0) / 25, max_prose_penalty)
    weighted_features = (
        ("price" in amount.words or "amount" in amount.words, 0.7),
        (amount.owner.tag in _EMPHASIS_TAGS, 0.3),
        (amount.is_incidental, -4),
        (amount.owner.is_hidden, -0.9),
        (amount.is_word, -0.9),
        (price_words.RENEWAL_LABEL.search(amount.label) is not None, -0.8),
        (not amount.currency and not amount.is_word, -0.6),
        (amount.text[-1] in "MBn", -1.5),
    )
    score += sum(weight for is_present, weight in weighted_features if is_present)
    return score + _score_recency(field, amount) + _score_period(field, amount)


def _score_recency(field: FieldQuery, amount: Amount) -> float:
    if field.is_old_price:
        return 0 if amount.is_old else -10
    if amount.is_old:
        return -10
    if price_words.SALE_LABEL.search(amount.label):
        return 0.4
    return -0.3 if price_words.REGULAR_LABEL.search(amount.label) else 0


def _score_period(field: FieldQuery, amount: Amount) -> float:
    if field.period is None:
        return -0.6 if amount.period else 0
    if amount.value == 0:
        return 0.6 if amount.period == field.period else 0
    if amount.period is None:
        is_other_side = amount.is_billed_yearly if field.period == "month" else amount.is_billed_monthly
        return -10 if is_other_side or (field.period == "year" and not amount.is_billed_yearly) else 0
    if amount.period != field.period:
        return -10
    return 0.2 if field.period == "month" and amount.is_billed_yearly != field.is_billed_yearly else 1.5


def choose_price(
    text_tree: TextTree,
    field: FieldQuery,
    amounts: Sequence[Amount],
    score_position: Callable[[Amount], float],
) -> FoundValue | None:
    """Return the best of `amounts`, or None if none is good enough. `score_position` adds to each score."""
    scored = [(score_amount(field, amount) + score_position(amount), amount) for amount in amounts]
    scored = [(score, amount) for score, amount in scored if score >= MIN_PRICE_SCORE]
    if not scored:
        return None
    score, best = max(scored, key=lambda pair: pair[0])
    if best.is_word and any(
        not amount.is_word and not amount.is_incidental and amount.value and amount.extra_length < 25
        for amount in amounts
    ):
        return None  # The word is a label or a feature of something that has a price.
    for _, other in scored:
        if not field.is_old_price and _is_reduced_price(text_tree, other, best):
            best = other
    refusal_reason = "digits follow that may be cents" if best.is_ambiguous else ""
    start, end = text_tree.get_line_range(best.start, best.end)
    context = best.attribute or text_tree.get_text(max(start, best.start - 100), min(end, best.end + 100))
    return FoundValue(best.text, context, score, refusal_reason, amount=best, offset=best.start)


def _is_reduced_price(text_tree: TextTree, amount: Amount, other: Amount) -> bool:
    """Return whether `amount` is a lower price beside `other`, which a style sheet then strikes through."""
    if not 0.2 * other.value < amount.value < other.value or amount.owner.is_hidden:
        return False
    terms = [(each.currency, each.is_billed_yearly, each.is_billed_monthly) for each in (amount, other)]
    first, second = sorted((amount, other), key=lambda each: each.start)
    if terms[0] != terms[1] or first.period not in (None, second.period) or second.start - first.end > 80:
        return False
    between = text_tree.get_text(first.end, second.start)
    has_label = price_words.SALE_LABEL.search(amount.label) or price_words.REGULAR_LABEL.search(other.label)
    return len(between) <= (_MAX_ADJACENT_DISTANCE if has_label else 1) and len(second.suffix) < 20
