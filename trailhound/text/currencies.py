"""The table of known currencies, and the lookups that are derived from it."""

import re
from typing import NamedTuple


class Currency(NamedTuple):
    """The ways in which pages write one currency. An empty field is a form that is not recognized."""

    symbol: str = ""
    code: str = ""
    """The ISO 4217 code. Codes that are also words, such as TRY, are omitted."""
    abbreviation: str = ""
    aliases: tuple[str, ...] = ()
    """Lower-case words that the tokenizer replaces with `symbol`."""
    prefix: str = ""
    """The lower-case prefix of the currency's inflected names: `руб` matches `рублей`."""
    uses_decimal_point: bool = False
    """Whether a comma in an amount is always a group separator."""


CURRENCY_TABLE = (
    Currency(
        symbol="$", code="USD", aliases=("usd", "dollar", "dollars"), prefix="usd", uses_decimal_point=True
    ),
    Currency(symbol="€", code="EUR", aliases=("eur", "euro", "euros"), prefix="eur"),
    Currency(symbol="£", code="GBP", aliases=("gbp",), uses_decimal_point=True),
    Currency(symbol="¥", code="JPY", aliases=("jpy", "yen", "円"), uses_decimal_point=True),
    Currency(
        symbol="₹", code="INR", abbreviation="Rs", aliases=("inr", "rs", "rupees"), uses_decimal_point=True
    ),
    Currency(symbol="₩"),
    Currency(symbol="₽", abbreviation="руб", prefix="руб"),
    Currency(symbol="₺"),
    Currency(symbol="₪"),
    Currency(symbol="₫"),
    Currency(symbol="₴"),
    Currency(symbol="฿"),
    Currency(symbol="¢"),
    Currency(code="CHF", prefix="chf"),
    Currency(code="CAD"),
    Currency(code="AUD"),
    Currency(code="SEK", abbreviation="kr", prefix="kr"),
    Currency(code="NOK"),
    Currency(code="DKK"),
    Currency(code="PLN", abbreviation="zł", prefix="zł"),
    Currency(abbreviation="Kč", prefix="kč"),
)

CURRENCY_SYMBOLS = "".join(currency.symbol for currency in CURRENCY_TABLE)
SYMBOLS_BY_ALIAS = {alias: currency.symbol for currency in CURRENCY_TABLE for alias in currency.aliases}
DECIMAL_POINT_SYMBOLS = tuple(currency.symbol for currency in CURRENCY_TABLE if currency.uses_decimal_point)
DECIMAL_POINT_CODES = tuple(currency.code for currency in CURRENCY_TABLE if currency.uses_decimal_point)

_CODES = "|".join(
    name for currency in CURRENCY_TABLE for name in (currency.code, currency.abbreviation) if name
)
_PREFIXES = "|".join(currency.prefix for currency in CURRENCY_TABLE if currency.prefix)

SYMBOL_PATTERN = f"[{CURRENCY_SYMBOLS}]"
CURRENCY_PATTERN = rf"(?:{SYMBOL_PATTERN}|(?<![^\W\d])(?:{_CODES})(?![^\W\d]))"
"""Matches a symbol, or a code or abbreviation that is not part of a longer word. Case-sensitive."""
LOWERCASE_CURRENCY_PATTERN = rf"(?:{SYMBOL_PATTERN}|{_PREFIXES}|(?:{_CODES.lower()})(?![^\W\d]))"
"""Matches the start of a currency in lower-case text, including inflected names."""


def _make_names_pattern(names: str) -> str:
    """Return a pattern for the space-separated `names`, where they are not part of a longer word."""
    return rf"(?<![^\W\d])(?:{'|'.join(map(re.escape, names.split()))})(?![^\W\d])"


THOUSANDS_CURRENCY_PATTERN = _make_names_pattern(
    "₫ đ Đ VND VNĐ vnđ vnd đồng Rp RP IDR تومان IRR IRT ₩ ￦ 원 KRW COP CLP ₲ Gs PYG UZS сум so'm ₭ LAK ₮ MNT"
)
"""Matches a currency whose prices are in thousands, so that `.000` and `,000` are never a fraction."""
LOW_VALUE_CURRENCY_PATTERN = _make_names_pattern(
    "Ft HUF ₽ руб рублей RUB ₸ тг KZT ₴ грн UAH Kč CZK ISK RSD din ден ¥ ￥ 円 JPY ریال ₦ NGN KSh Ksh KES "
    "PKR LKR ৳ BDT ฿ บาท THB ₱ PHP ֏ AMD XOF XAF FCFA R ZAR"
)
"""Matches a currency whose unit is too small for prices with three decimals."""
DECIMAL_COMMA_CURRENCY_PATTERN = _make_names_pattern(
    "R$ BRL kr Kr DKK NOK SEK zł PLN ₺ TL lei Lei RON лв kn ARS"
)
DECIMAL_POINT_CURRENCY_PATTERN = _make_names_pattern(
    "AUD NZD SGD HKD MXN TWD CNY RMB 元 RM MYR AED SAR ₪ ILS Rs"
)
