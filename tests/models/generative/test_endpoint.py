"""Each provider's wire format and error handling, against the scripted server."""

import socket

import pytest

from tests.models.generative.samples import (
    LINKS,
    PLANS_OBJECTIVE,
    PRICE_PATTERN,
    make_evidence,
    make_paragraph_page,
)
from tests.support.model_server import (
    API_KEY,
    MODEL_NAMES,
    HttpErrorReply,
    RawReply,
    find_records,
    rate_by_keyword,
)
from trailhound.models.generative import GenerativeModel, KeyRefusedError, ModelError

for_all_providers = pytest.mark.parametrize("provider", MODEL_NAMES)


async def get_rating_error(model, budget):
    with pytest.raises(ModelError) as exc_info:
        await model.rate_links(budget, PLANS_OBJECTIVE, LINKS)
    assert not budget.responses
    return exc_info.value


@for_all_providers
async def test_each_provider_rates_extracts_and_judges(server, model, budget):
    server.rate, server.extract, server.judge = (
        rate_by_keyword({"pricing": 95}),
        find_records(PRICE_PATTERN),
        lambda _: True,
    )
    assert not server.calls
    assert await model.rate_links(budget, PLANS_OBJECTIVE, LINKS) == [95, 0]
    (record,) = (
        await model.extract_records(budget, PLANS_OBJECTIVE, make_paragraph_page("Hello.", "Basic costs $5"))
    ).records
    assert (record.data, record.quote) == ({"plan": "Basic", "price": "$5"}, "Basic costs $5")
    assert (await model.judge_objective(budget, PLANS_OBJECTIVE, make_evidence(record.data))).met
    assert (budget.calls, budget.tokens) == (3, server.billed_tokens)
    assert (budget.usd > 0) == model.is_priced
    assert all(API_KEY in str(call.headers) and API_KEY not in str(call.body) for call in server.calls)


@for_all_providers
@pytest.mark.parametrize(("status", "cause"), [(429, "rate_limit"), (500, "outage"), (503, "overloaded")])
async def test_transient_error_is_classified_unbilled_and_not_retried_by_sdk(
    server, model, budget, status, cause
):
    server.rate = lambda _: HttpErrorReply(status, headers={"Retry-After": "7"})
    error = await get_rating_error(model, budget)
    assert (error.cause, error.retryable, error.retry_after) == (cause, True, 7)
    assert (len(server.calls), budget.calls, budget.tokens) == (1, 1, 0)


@for_all_providers
@pytest.mark.parametrize("status", [401, 402, 403, 404])
async def test_refused_key_is_fatal_and_redacted(server, model, budget, status):
    server.rate = lambda _: HttpErrorReply(status, f"Not with {API_KEY}, or ***{API_KEY[3:-2]}***")
    error = await get_rating_error(model, budget)
    assert isinstance(error, KeyRefusedError) and not error.retryable
    assert API_KEY[3:-2] not in str(error) and error.__context__ is None
    assert f"HTTP {status}" in str(error)


@for_all_providers
@pytest.mark.parametrize("status", [401, 402])
async def test_refused_key_error_names_its_variable(server, provider, model, budget, status):
    server.rate = lambda _: HttpErrorReply(status)
    assert f"{provider.upper().replace('-', '_')}_API_KEY" in str(await get_rating_error(model, budget))


@pytest.mark.parametrize(
    ("provider", "unset_variable", "expected_advice"),
    [
        ("google", "GOOGLE_API_KEY", "Check GEMINI_API_KEY"),
        ("ollama", "OLLAMA_API_KEY", "Set OLLAMA_API_KEY"),
    ],
)
async def test_refused_key_advice_depends_on_environment(
    server, budget, monkeypatch, provider, unset_variable, expected_advice
):
    monkeypatch.setenv("GEMINI_API_KEY", API_KEY)
    monkeypatch.delenv(unset_variable)
    server.rate, model = lambda _: HttpErrorReply(401), GenerativeModel(MODEL_NAMES[provider])
    error = await get_rating_error(model, budget)
    await model.aclose()
    assert expected_advice in str(error)


async def test_error_message_redacts_partial_api_key(server, model, budget):
    server.rate = lambda _: HttpErrorReply(400, f"No good: {API_KEY}, {API_KEY[:8]}***, ***{API_KEY[-4:]}.")
    assert "No good: [key], [key], [key]" in str(await get_rating_error(model, budget))


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", HttpErrorReply(429, "You exceeded your current quota", "insufficient_quota")),
        ("anthropic", HttpErrorReply(400, "Your credit balance is too low to access the Anthropic API.")),
        ("google", HttpErrorReply(400, "API key not valid. Please pass a valid API key.", "API_KEY_INVALID")),
    ],
)
async def test_key_and_quota_errors_are_detected_under_other_statuses(server, model, budget, reply):
    server.rate = lambda _: reply
    assert isinstance(await get_rating_error(model, budget), KeyRefusedError)


@for_all_providers
async def test_refusal_is_classified_and_billed(server, model, budget):
    server.rate = lambda _: RawReply(None, "refusal")
    error = await get_rating_error(model, budget)
    assert (error.cause, error.retryable, budget.tokens) == ("refusal", False, server.billed_tokens)


@for_all_providers
async def test_empty_reply_at_output_limit_raises_limit_for_retry(server, model, budget):
    server.rate = lambda call: RawReply(None, "length") if call.max_tokens < 2000 else 70
    error = await get_rating_error(model, budget)
    assert (error.cause, error.retryable, budget.tokens) == ("cut_off", True, server.billed_tokens)
    assert await model.rate_links(budget, PLANS_OBJECTIVE, LINKS) == [70, 70]


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        (
            "openai",
            HttpErrorReply(400, "This model's maximum context length is 8 tokens", "context_length_exceeded"),
        ),
        ("anthropic", HttpErrorReply(400, "prompt is too long: 9 tokens > 8 maximum")),
        (
            "google",
            HttpErrorReply(
                400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."
            ),
        ),
        (
            "openai-compatible",
            HttpErrorReply(400, "request (9 tokens) exceeds the available context size (8 tokens)"),
        ),
    ],
)
async def test_prompt_exceeding_context_is_split(server, model, budget, reply):
    server.rate = lambda call: reply if len(call.links) > 1 else 60
    assert await model.rate_links(budget, PLANS_OBJECTIVE, LINKS) == [60, 60]


@pytest.mark.parametrize("provider", ["ollama"])
async def test_ollama_request_never_exceeds_context(server, model, budget):
    server.extract = find_records(PRICE_PATTERN)
    page = make_paragraph_page(*(f"P{n} costs ${n}. " + "Words. " * 20 for n in range(80)))
    assert len((await model.extract_records(budget, PLANS_OBJECTIVE, page)).records) == 80
    assert all(len((call.instructions + call.prompt).encode()) < 4096 for call in server.calls)
    assert server.calls[0].body["reasoning_effort"] == "none"


@pytest.mark.parametrize("provider", ["openai-compatible"])
async def test_reply_schema_is_omitted_after_server_rejects_it(server, model, budget):
    unsupported = HttpErrorReply(400, "This response_format type is unavailable now")
    server.rate = lambda call: unsupported if "response_format" in call.body else 60
    assert (await get_rating_error(model, budget)).retryable
    assert await model.rate_links(budget, PLANS_OBJECTIVE, LINKS) == [60, 60]


@for_all_providers
async def test_connection_failure_is_not_billed(server, provider, budget, monkeypatch):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        for name in (name for name in server.env if name.endswith("URL")):
            monkeypatch.setenv(name, f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}")
        model = GenerativeModel(MODEL_NAMES[provider])
        error = await get_rating_error(model, budget)
        await model.aclose()
    assert (error.cause, error.retryable, budget.tokens) == ("unreachable", True, 0)
