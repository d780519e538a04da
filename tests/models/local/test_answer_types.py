import pytest

from trailhound.models.local.answer_types import asks_for_number, contains_number


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How long is the warranty?", True),
        ("Which port does it listen on?", True),
        ("Wie viel kostet der Versand?", True),
        ("¿Cuántos días tarda?", True),
        ("I run a shop, which is small. How much is the fee?", True),
        ("Which option sets how many jobs run?", False),
        ("How do I show many rows?", False),
        ("What happens when the disk is full?", False),
    ],
)
def test_asks_for_number(question, expected):
    assert asks_for_number(question) is expected


@pytest.mark.parametrize(("text", "expected"), [("It is 30.", True), ("Three days", True), ("Often", False)])
def test_contains_number(text, expected):
    assert contains_number(text) is expected
