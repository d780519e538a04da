import re

import pytest

from trailhound.text.currencies import CURRENCY_PATTERN, CURRENCY_SYMBOLS, CURRENCY_TABLE
from trailhound.text.numbers import parse_number
from trailhound.text.value_match import contains_value, parse_amount

CODES = [name for currency in CURRENCY_TABLE for name in (currency.code, currency.abbreviation) if name]


@pytest.mark.parametrize("symbol", CURRENCY_SYMBOLS)
def test_symbol_is_recognized_by_every_parser(symbol):
    assert re.fullmatch(CURRENCY_PATTERN, symbol)
    assert parse_amount(f"{symbol}15") == 15
    assert contains_value(f"15 {symbol}", f"{symbol}15")
    with pytest.raises(ValueError, match="multiplier"):
        parse_number(f"{symbol}5m")


@pytest.mark.parametrize("code", CODES)
def test_code_keeps_a_spaced_amount_in_one_token(code):
    assert re.fullmatch(CURRENCY_PATTERN, code)
    assert not contains_value(f"1 299 {code}", 299)


def test_code_does_not_match_inside_a_word():
    assert not re.search(CURRENCY_PATTERN, "AUDIO")
    assert contains_value("1 299 audio files", 299)


def test_prefix_matches_an_inflected_name():
    assert not contains_value("1 299 рублей", 299)


def test_brazilian_real_is_not_a_decimal_point_currency():
    with pytest.raises(ValueError, match="ambiguous"):
        parse_number("R$1,299")
