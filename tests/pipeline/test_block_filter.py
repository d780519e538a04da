"""Removal of irrelevant prose from a long page before it is sent to the model."""

import pytest

from tests.support.lamp_shop import FIELDS, extract_products, get_product_name, get_product_price
from tests.support.model_server import ModelServer, find_passages, find_records
from tests.support.site import make_page
from trailhound.models import local
from trailhound.models.block_filter import select_relevant_blocks
from trailhound.web.html.types import Block

ANSWER = "Unused lamps may be sent back for a full refund within thirty days of delivery."


def make_paragraph(number, extra_text=""):
    """Return a long paragraph whose first and last sentences are unique to `number`."""
    word = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return (
        f"Tide {word} rose. "
        + "Gulls circle the harbour while the boats unload herring. " * 7
        + extra_text
        + f" So {word}."
    )


def score_zero(texts):
    return [0] * len(texts)


def test_block_filter_skips_short_page_without_scoring():
    assert (
        select_relevant_blocks(
            [Block("paragraph", make_paragraph(n)) for n in range(20)], pytest.fail, is_text=True
        )
        is None
    )


@pytest.mark.parametrize("kind", ["row", "item", "definition"])
def test_block_filter_keeps_rows_regardless_of_length_and_score(kind):
    rows = [Block(kind, make_paragraph(n)) for n in range(60)]
    kept = select_relevant_blocks(
        rows + [Block("paragraph", make_paragraph(n)) for n in range(60, 120)], score_zero, is_text=False
    )
    assert kept[:60] == rows
    assert len(kept) < 80


def test_block_filter_keeps_prose_with_repeating_structure():
    with_headings = [
        block
        for n in range(60)
        for block in (Block("heading", f"Q{n}"), Block("paragraph", make_paragraph(n)))
    ]
    with_ratings = [Block("paragraph", f"{make_paragraph(n)} Rated {n % 5} stars") for n in range(60)]
    assert select_relevant_blocks(with_headings, score_zero, is_text=False) is None
    assert select_relevant_blocks(with_ratings, score_zero, is_text=False) is None


async def test_block_filter_reduces_long_page_to_answer_and_rows(crawls, serve, monkeypatch):
    texts = [make_paragraph(n, ANSWER * 3 if n == 40 else "") for n in range(60)]
    rows = "".join(f"<li>{get_product_name(n)} {get_product_price(n)}</li>" for n in range(30))
    site = serve(
        {"/": make_page("Shop", body="".join(f"<p>{text}</p>" for text in texts) + f"<ul>{rows}</ul>")}
    )

    def extract(call):
        return find_passages("refund")(call) if "refund" in call.goal else extract_products(call)

    with ModelServer(extract=extract).patch_environment(monkeypatch) as model_server:
        objectives = [
            {"name": "refund", "goal": "can I return a lamp for a refund?"},
            {"name": "lamps", "goal": "list the lamps", "fields": FIELDS},
        ]
        _, records = await crawls.run(
            {"seeds": [site.make_url()], "objectives": objectives, "model": model_server.model}
        )
    assert any(ANSWER in record.data for record in records if record.objective == "refund")
    assert sum(1 for record in records if record.objective == "lamps") == 30
    assert sum(len(call.prompt) for call in model_server.calls) < len("".join(texts))


async def test_block_filter_falls_back_to_whole_page_for_records_in_prose(crawls, serve, monkeypatch):
    monkeypatch.setattr(type(local.load_model()), "score_texts", lambda _, __, texts: score_zero(texts))
    site = serve(
        {"/": make_page("Log", body="".join(f"<p>{make_paragraph(n, f'Boat B{n}.')}</p>" for n in range(60)))}
    )
    with ModelServer(extract=find_records(r"Boat (?P<boat>B\d+)")).patch_environment(
        monkeypatch
    ) as model_server:
        objective = {"goal": "list the boats", "fields": {"boat": "its code"}}
        _, records = await crawls.run(
            {"seeds": [site.make_url()], "objectives": [objective], "model": model_server.model}
        )
    assert len(records) == 60
