import pytest

from tests.support.documents import parse_markup

SOURCE = "# Guide\n\n- [Start](/start.md): use `a_*` <name>\n\n    indented *code*\n\n[b]: https://b.example/\n[b]\n"


@pytest.mark.parametrize("content_type", ["text/plain", "text/markdown"])
def test_markdown_file_is_unchanged_and_its_links_are_followed(content_type):
    page = parse_markup(SOURCE, url="https://a.example/llms.txt", content_type=content_type)
    assert (page.markdown, page.title) == (SOURCE, "Guide")
    assert page.get_link_urls() == ["https://a.example/start.md", "https://b.example/"]
    assert page.links()[0].text == "Start"
    assert "<name>" in page.text


def test_plain_text_keeps_indentation():
    source = "Run *this*:\n\n    if a < b:\n        go()\n"
    page = parse_markup(source, content_type="text/plain")
    assert page.markdown == source
    assert page.all_blocks[-1].text == "    if a < b:\n        go()"


def test_embedded_documents_are_followed_but_not_media():
    page = parse_markup(
        "<embed src=/a.pdf><object data=/b type=application/pdf></object><iframe data-src=/c></iframe>"
        "<embed src=/d.swf><object data=/e type=image/svg+xml></object>"
    )
    expected = [f"https://shop.example/{path}" for path in ("a.pdf", "b", "c")]
    assert page.get_link_urls() == [link.url for link in page.links()] == expected
