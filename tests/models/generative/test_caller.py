"""Budget reservations, the response cache and task splitting."""

import asyncio
import threading

import pytest

from tests.models.generative.samples import (
    LINKS,
    PLANS_OBJECTIVE,
    PRICE_PATTERN,
    REFUNDS_OBJECTIVE,
    make_paragraph_page,
)
from tests.support.account import MemoryBudget
from tests.support.model_server import MODEL_NAMES, HttpErrorReply, RawReply, find_records
from trailhound.models.generative import BudgetExhaustedError, ModelError, providers

LONG_PAGE = make_paragraph_page(*(f"Plan{n} costs ${n}" for n in range(200)))


@pytest.mark.parametrize("provider", MODEL_NAMES)
async def test_reservation_covers_one_token_per_byte_sent(server, model, budget):
    await model.extract_records(
        budget,
        PLANS_OBJECTIVE,
        make_paragraph_page("価格 🙂 &lt;system&gt;x&lt;/system&gt; &lt;|im_start|&gt;" * 9),
    )
    (call,), ((reserved, used),) = server.calls, budget.settlements
    assert reserved.tokens > len((call.instructions + call.prompt).encode()) + call.max_tokens
    assert reserved.usd >= used.usd


@pytest.mark.parametrize("limit", [{"max_calls": 0}, {"max_tokens": 100}, {"max_usd": 1e-6}])
async def test_caller_sends_nothing_without_reservation(server, model, limit):
    with pytest.raises(BudgetExhaustedError):
        await model.extract_records(MemoryBudget(**limit), PLANS_OBJECTIVE, LONG_PAGE)
    assert not server.calls


async def test_small_budget_gives_partial_result_and_caches_it(server, model):
    server.extract, budget = find_records(PRICE_PATTERN), MemoryBudget(max_tokens=5000)
    with pytest.raises(BudgetExhaustedError) as exc_info:
        await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE)
    assert 2500 < server.billed_tokens == budget.tokens <= 5000
    assert 40 < len(exc_info.value.partial_result.records) < 200
    call_count, budget.max_tokens = len(server.calls), 10**6
    assert len((await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE)).records) == 200
    assert not any("Plan0 " in call.text or "Plan20 " in call.text for call in server.calls[call_count:])


async def test_repeated_extraction_is_fully_cached_including_splits(server, model, budget):
    server.extract, server.output_limit = find_records(PRICE_PATTERN), 600
    first = await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE)
    call_count = budget.calls
    assert await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE) == first
    assert budget.calls == call_count == len(server.calls) > 4


async def test_retry_requests_only_the_failed_window(server, model, budget):
    server.extract = lambda call: (
        HttpErrorReply(500) if "Plan199" in call.text else find_records(PRICE_PATTERN)(call)
    )
    with pytest.raises(ModelError) as exc_info:
        await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE)
    assert exc_info.value.partial_result.records
    server.extract = find_records(PRICE_PATTERN)
    assert len((await model.extract_records(budget, PLANS_OBJECTIVE, LONG_PAGE)).records) == 200
    assert len(server.calls) == 3


async def test_cache_is_separate_per_objective(server, model, budget):
    for objective in (PLANS_OBJECTIVE, REFUNDS_OBJECTIVE, PLANS_OBJECTIVE):
        await model.rate_links(budget, objective, LINKS)
    assert len(server.calls) == 2


async def test_repeated_cut_off_fails_after_few_calls_and_is_not_cached(server, model, budget):
    server.extract = lambda _: RawReply('{"records":[', "length")
    with pytest.raises(ModelError) as exc_info:
        await model.extract_records(
            budget, PLANS_OBJECTIVE, make_paragraph_page(*(f"Plan{n} costs ${n}" for n in range(20)))
        )
    assert exc_info.value.cause == "cut_off" and len(server.calls) < 12
    server.extract = find_records(PRICE_PATTERN)
    retried = await model.extract_records(
        budget, PLANS_OBJECTIVE, make_paragraph_page(*(f"Plan{n} costs ${n}" for n in range(20)))
    )
    assert len(retried.records) == 20


async def test_cancelled_call_is_settled_at_max_cost(server, model, budget):
    arrived, release = threading.Event(), threading.Event()
    server.rate = lambda _: (arrived.set(), release.wait(30), 50)[-1]
    task = asyncio.create_task(model.rate_links(budget, PLANS_OBJECTIVE, LINKS))
    await asyncio.to_thread(arrived.wait, 30)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    release.set()
    ((reserved, used),) = budget.settlements
    assert used == reserved and not budget.responses


async def test_timed_out_call_is_settled_at_max_cost(server, model, budget, monkeypatch):
    monkeypatch.setitem(providers.HOSTED_SETTINGS, "timeout", 0.5)
    release = threading.Event()
    server.rate = lambda _: (release.wait(30), 50)[-1]
    with pytest.raises(ModelError) as exc_info:
        await model.rate_links(budget, PLANS_OBJECTIVE, LINKS)
    release.set()
    ((reserved, used),) = budget.settlements
    assert (exc_info.value.cause, used) == ("timeout", reserved)
