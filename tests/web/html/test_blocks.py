from tests.support.documents import parse_markup
from trailhound.web.html.types import Block


def get_block_texts(markup):
    return [block.text for block in parse_markup(markup).blocks]


def test_blocks_have_kind_and_headings():
    page = parse_markup(
        "<h1>A</h1><h2>B</h2>loose<ul><li><div>Pen</div><div>$2</div></ul><h2>C</h2><pre>a\n  b</pre>"
    )
    assert page.blocks == [
        Block("heading", "A"),
        Block("heading", "B", ("A",)),
        Block("paragraph", "loose", ("A", "B")),
        Block("item", "Pen $2", ("A", "B")),
        Block("heading", "C", ("A",)),
        Block("code", "a\n  b", ("A", "C")),
    ]


def test_blocks_prefix_definitions_with_term():
    markup = "<dl><dt>Size<dt>Bulk<dd>Large<dd>Small<div><dt>Price:<dd>$9</dd></div><dt>Alone</dl>"
    assert get_block_texts(markup) == ["Size, Bulk: Large", "Size, Bulk: Small", "Price: $9", "Alone"]
