import pytest

from trailhound.text.numbers import MULTIPLIERS, parse_number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("£51.77", 51.77),
        ("$1,299", 1299),
        ("$1,299.00 a month", 1299),
        ("1.299,5 €", 1299.5),
        ("1 299,50 zł", 1299.5),
        ("CHF 1'299.–", 1299),
        ("1.234.567", 1234567),
        ("₹1,23,456", 123456),
        ("12,5 %", 12.5),
        ("0.125", 0.125),
        ("1234.567", 1234.567),
        (".5", 0.5),
        ("Rs.50", 50),
        ("−3 °C", -3),
        ("-$4", -4),
        ("SKU-17", 17),
        ("Lamp - 17", 17),
        ("1.5e3", 1500),
        ("In stock (22 available).", 22),
        ("１２円", 12),
        ("5m", 5),
        ("2700 K", 2700),
        ("12 Miles", 12),
        (",45 €", 0.45),
        ("$.75", 0.75),
        ("1080p", 1080),
        ("640.000 ₫", 640_000),
        ("Rp 75.500", 75_500),
        ("4,490 Ft", 4490),
        ("۱۲٬۵۰۰ تومان", 12_500),
        ("R$ 1.299", 1299),
        ("2.499 kr.", 2499),
        ("1.299,- €", 1299),
        ("RM 1,299", 1299),
        ("$24. 50", 24.5),
        ("2.410, 75 €", 2410.75),
        ("12€50", 12.5),
    ],
)
def test_read_number_parses_locale_formats(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "free",
        "1,299",
        "1.299 €",
        "£10 £8",
        "10-20",
        "3.40.1",
        "1.2k",
        "3 million",
        "2 Mio. €",
        "1,5 Mrd. €",
        "$3 Million",
        "4 Milliarden",
        "$2 trillion",
        "£5m",
        "$1.5 M",
        "5万",
        "1,2,3",
        "$..75",
        "$,75",
        "99¢",
        "45 cents",
        "50p",
        "$5, 10",
        "1,299 kr",
        "$3.499",
        "KWD 1.250",
        "9" * 5000,
    ],
)
def test_read_number_rejects_ambiguous_text(text):
    with pytest.raises(ValueError):
        parse_number(text)


@pytest.mark.parametrize("word", sorted(MULTIPLIERS.keys() - {"k", "m", "b"}))
def test_parse_number_refuses_every_multiplier(word):
    for text in (f"5{word}", f"5 {word} €"):
        with pytest.raises(ValueError, match="has a multiplier"):
            parse_number(text)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [(",45", ",", 0.45), ("Rp 75.500", ".", 75_500), ("92,505 руб.", ",", 92.505)],
)
def test_parse_number_combines_decimal_mark_and_currency(text, decimal, expected):
    assert parse_number(text, decimal) == expected
