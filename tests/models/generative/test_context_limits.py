import pytest

from tests.models.generative.samples import PLANS_OBJECTIVE, PRICE_PATTERN, make_evidence, make_page
from tests.support.model_server import find_records
from trailhound.models.generative import ModelError


@pytest.fixture
def provider():
    return "ollama"


def make_plans(count):
    note = "Billed monthly, with email support and daily backups"
    return make_evidence(
        *({"plan": f"Team {index}", "price": f"${index}", "note": note} for index in range(count))
    )


def make_page_with_long_row(length):
    row = ("東京都の製品仕様" * length)[:length]
    table = f"<table><tr><th>名前<th>説明<tr><td>製品<td>{row}<tr><td>部品<td>なし</table>"
    return make_page(f"<p>Basic costs $5</p>{table}<p>Pro costs $20</p>")


async def test_judge_sees_all_records_that_fit_the_default_context(server, model, budget):
    server.judge = lambda _: (False, "No.")
    assert (await model.judge_objective(budget, PLANS_OBJECTIVE, make_plans(40))).reason == "No."
    assert [len(call.evidence) for call in server.get_calls("judge")] == [40]


async def test_verdict_reports_records_that_the_judge_did_not_see(server, model, budget):
    server.judge = lambda _: (False, "No.")
    verdict = await model.judge_objective(budget, PLANS_OBJECTIVE, make_plans(128))
    seen_count = len(server.get_calls("judge")[-1].evidence)
    assert verdict.reason.startswith(f"Only {seen_count} of 128 records")


async def test_long_japanese_row_is_read(server, model, budget):
    server.extract = find_records(PRICE_PATTERN)
    result = await model.extract_records(budget, PLANS_OBJECTIVE, make_page_with_long_row(1400))
    assert [record.data["plan"] for record in result.records] == ["Basic", "Pro"]
    assert any(len(call.prompt) > 1400 for call in server.get_calls("extract"))


@pytest.fixture
def small_context(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "2048")


async def test_line_that_exceeds_the_context_does_not_end_the_page(small_context, server, model, budget):
    server.extract = find_records(PRICE_PATTERN)
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH") as exc_info:
        await model.extract_records(budget, PLANS_OBJECTIVE, make_page_with_long_row(1900))
    assert [record.data["plan"] for record in exc_info.value.partial_result.records] == ["Basic", "Pro"]
