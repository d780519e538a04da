from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.models.local.passages import split_passages
from trailhound.web.html.types import Block

PROSE = "The kettle is descaled with vinegar and then rinsed twice. " * 7


def split_to_texts(*blocks):
    return [passage.text for passage in split_passages(blocks, "Title")]


def test_split_passages_follows_sections_and_includes_headings():
    assert split_to_texts(
        Block("paragraph", "Welcome."),
        Block("heading", "Basic", ("Shop", "Plans")),
        Block("paragraph", "Five a month.", ("Shop", "Plans", "Basic")),
        Block("item", "One seat", ("Shop", "Plans", "Basic")),
    ) == ["Title\nWelcome.", "Plans › Basic\nFive a month.\nOne seat"]


def test_split_passages_keeps_code_with_preceding_prose():
    first, second = split_to_texts(
        Block("paragraph", PROSE), Block("code", "descale --twice"), Block("paragraph", "Next.")
    )
    assert first.endswith("descale --twice")
    assert second == "Title\nNext."


def test_split_passages_separates_long_rows():
    rows = [Block("row", f"Plan: {plan}; Notes: {PROSE[:120]}") for plan in ("Basic", "Team")]
    assert split_to_texts(*rows) == [f"Title\n{row.text}" for row in rows]


def test_split_passages_cuts_long_block_between_sentences():
    texts = split_to_texts(Block("paragraph", " ".join(f"これは{n}番目の文です。" for n in range(300))))
    assert len(texts) > 3
    assert all(text.endswith("。") for text in texts)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["paragraph", "row", "definition", "code"]), st.integers(1, 500))))
def test_split_passages_keeps_all_words_within_length_limit(block_specs):
    blocks = [
        Block(kind, " ".join(f"w{index}.{word}" for word in range(word_count)), ("h" * 500, "i" * 500))
        for index, (kind, word_count) in enumerate(block_specs)
    ]
    passages = split_passages(blocks, "")
    assert (
        " ".join(passage.body for passage in passages).split()
        == " ".join(block.text for block in blocks).split()
    )
    assert all(len(passage.text) <= 1200 for passage in passages)
