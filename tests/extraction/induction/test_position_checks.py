import pytest

from tests.extraction.helpers import (
    PEOPLE,
    PEOPLE_EXAMPLES,
    learn_and_extract,
    make_cards_page,
    make_page,
)


@pytest.mark.parametrize("name_tag", ["h3", "p"])
def test_positional_field_is_null_if_line_moved_up(name_tag):
    list_page = make_cards_page([*PEOPLE[:2], ("Cy Tan", "cy@x.test", "Room 4")], name_tag)
    assert learn_and_extract(list_page, PEOPLE_EXAMPLES) == ([*PEOPLE[:2], ("Cy Tan", None, None)], 0)


def test_positional_field_is_null_if_line_moved_down():
    list_page = make_cards_page([*PEOPLE[:2], ("Di Poe", "PhD", "Analyst")], "h3")
    assert learn_and_extract(list_page, PEOPLE_EXAMPLES) == ([*PEOPLE[:2], ("Di Poe", None, None)], 0)


def test_record_is_refused_if_identifying_line_may_have_moved():
    list_page = make_cards_page([*PEOPLE[:2], ("New", "Di Poe", "Analyst")])
    assert learn_and_extract(list_page, PEOPLE_EXAMPLES) == (PEOPLE[:2], 1)


def extract_third_card(first_lines, second_lines, third_lines, field_names):
    """Learn from two cards and return the third card's values. An empty field name skips that line."""
    people = [("Lamp", *first_lines), ("Rug", *second_lines), ("Desk", *third_lines)]
    examples = [
        {name: line for name, line in zip(("name", *field_names), lines, strict=True) if name}
        for lines in people[:2]
    ]
    return learn_and_extract(make_cards_page(people, "h3"), examples)[0][2][1:]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("Sale", "green", "$3"), (None, None, None)),
        (("$3", "1003", "Last one"), (None, None, None)),
        (("No. 5 green", "€3", "1003"), ("No. 5 green", "€3", "1003")),
        (("green", "$3", "Last one"), ("green", "$3", None)),
    ],
)
def test_price_and_number_landmarks_detect_shift(lines, expected):
    example_lines = ("red", "$1", "1001"), ("blue", "$2", "1002")
    assert extract_third_card(*example_lines, lines, ("colour", "price", "code")) == expected


def test_number_landmarks_detect_shift_into_next_number():
    example_lines = ("red", "1999", "12"), ("blue", "2004", "30")
    values = extract_third_card(*example_lines, ("Sale", "green", "2010"), ("colour", "year", "stock"))
    assert values == (None, None, None)


@pytest.mark.parametrize("line_markup", ["Size: {}", "<a href=/more>{}</a>"])
def test_landmark_that_is_not_a_field_detects_shift(line_markup):
    example_lines = ("red", "oak", line_markup.format("big")), ("blue", "wool", line_markup.format("small"))
    shifted_lines = ("ash", line_markup.format("big"), "Sale")
    assert extract_third_card(*example_lines, shifted_lines, ("colour", "material", "")) == (None, None)


def test_unexpected_class_on_line_detects_shift():
    card_markup = "<div class=item><h3>{}</h3><p{}>{}<p>{}</div>"
    rows = [("Lamp", "", "red", "oak"), ("Rug", "", "blue", "wool"), ("Desk", " class=badge", "Sale", "grey")]
    examples = [
        {"name": name, "colour": colour, "material": material} for name, _, colour, material in rows[:2]
    ]
    records, _ = learn_and_extract(make_page("".join(card_markup.format(*row) for row in rows)), examples)
    assert records[2] == ("Desk", None, None)


def test_coincidental_similarity_is_not_a_landmark():
    books = [
        ("1984", "Orwell"),
        ("2001", "Clarke"),
        ("Emma", "Austen"),
        ("Kim", "Kipling"),
        ("Dune", "Herbert"),
    ]
    examples = [{"title": title, "author": author} for title, author in books[:2]]
    assert learn_and_extract(make_cards_page(books), examples) == (books, 0)


def test_line_count_guard_remains_if_example_lacks_landmark():
    people = [
        (f"Name {letter}", f"Role {letter}", "Ask" if letter == "b" else f"{letter}@x.test")
        for letter in "abcdefghijk"
    ]
    examples = [dict(zip(("name", "role", "email"), lines, strict=True)) for lines in people]
    records, _ = learn_and_extract(make_cards_page([*people, PEOPLE[3]], "h3"), examples)
    assert records == [*people, ("Di Poe", None, None)]


def test_positional_field_is_null_if_line_count_differs():
    shorter, longer = ("Cy Tan", None, None), ("Di Poe", None, None)
    list_page = make_cards_page(PEOPLE, "h3")
    assert learn_and_extract(list_page, PEOPLE_EXAMPLES) == ([*PEOPLE[:2], shorter, longer], 0)
    # The extra line could precede the name.
    assert learn_and_extract(make_cards_page(PEOPLE), PEOPLE_EXAMPLES) == ([*PEOPLE[:2], shorter], 1)


def test_positional_field_of_single_line_is_null_with_second_line():
    people = [("Ann Lee", "Director"), ("Bob Roy", "Engineer"), ("Di Poe", "PhD", "Analyst")]
    examples = [{"name": name, "role": role} for name, role in people[:2]]
    assert learn_and_extract(make_cards_page(people, "h3"), examples) == ([*people[:2], ("Di Poe", None)], 0)


def test_positional_field_is_unguarded_if_example_line_counts_differ():
    people = [
        (f"Name {letter}", f"Role {letter}", "Hello", *(["Again"] if letter in "bl" else []))
        for letter in "abcdefghijkl"
    ]
    examples = [{"name": name, "role": role} for name, role, *_ in people[:-1]]
    assert learn_and_extract(make_cards_page(people, "h3"), examples) == ([lines[:2] for lines in people], 0)
