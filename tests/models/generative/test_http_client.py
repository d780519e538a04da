import pytest

from tests.models.generative.samples import LINKS, PLANS_OBJECTIVE
from tests.support.model_server import MODEL_NAMES
from trailhound.models.generative import GenerativeModel


async def request_ratings(provider, budget):
    model = GenerativeModel(MODEL_NAMES[provider])
    await model.rate_links(budget, PLANS_OBJECTIVE, LINKS)
    await model.aclose()


@pytest.mark.parametrize("provider", ["openai", "ollama", "openai-compatible"])
async def test_openai_variables_reach_only_openai(server, budget, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private-1\nAuthorization: Bearer private-2")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-3")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-4")
    await request_ratings(provider, budget)
    (call,) = server.get_calls("rate")
    assert str(call.headers).count("private-") == (4 if provider == "openai" else 0)
    assert call.body.get("store") is (False if provider == "openai" else None)


@pytest.mark.parametrize("provider", MODEL_NAMES)
async def test_model_on_loopback_bypasses_proxy(server, budget, monkeypatch, serve, provider):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    monkeypatch.setenv("ALL_PROXY", proxy.origin)
    await request_ratings(provider, budget)
    assert (len(server.get_calls("rate")), proxy.log) == (1, [])


async def test_remote_model_uses_proxy(server, budget, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.env["OLLAMA_BASE_URL"].removesuffix("/v1"))
    monkeypatch.setenv("OLLAMA_BASE_URL", "http://models.test/v1")
    await request_ratings("ollama", budget)
    assert "models.test" in server.get_calls("rate")[0].headers.values()
