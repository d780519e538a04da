from tests.support.documents import get_parse_error_cause, make_pdf, parse_markup

ORIGIN = "https://shop.example"


def test_pdf_is_detected_by_signature():
    lines = ["Price list", "The Basic plan costs $9 a month and", "covers <one> site."]
    page = parse_markup(make_pdf(*lines, title="Plans", link="https://shop.example/buy"))
    assert page.title == "Plans"
    assert [block.text for block in page.blocks] == [lines[0], f"{lines[1]} {lines[2]}"]
    assert [(link.url, link.text) for link in page.links()] == [(ORIGIN + "/buy", "Price list")]


def test_pdf_errors_have_specific_causes():
    assert get_parse_error_cause(b"%PDF-1.4 and no more") == "bad_pdf"
    assert get_parse_error_cause(make_pdf()) == "scanned_pdf"
