import pytest

from tests.support.model_server import ModelServer
from tests.support.site import make_page
from trailhound.errors import ConfigurationError, InputError
from trailhound.mcp_server.agent_crawls import AgentCrawlManager
from trailhound.mcp_server.agent_policy import AgentPolicy, CrawlSpend
from trailhound.spec import parse_spec


def make_spec(**keys):
    return parse_spec({"seeds": ["https://a.test/"], "objectives": [{"goal": "find prices"}], **keys})


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "openai:gpt-4o"},
        {"model": "openai-compatible:any"},
        {"model": "ollama:gpt-oss:120b-cloud"},
        {"fetch": {"headers": {"Cookie": {"secret": "shop"}}}},
        {"fetch": {"proxy": {"secret": "SHOP"}}},
        {"fetch": {"login": {"url": "https://example.com/", "fields": {"password": {"secret": "SHOP"}}}}},
        {"notify": {"webhook": {"secret": "SHOP"}}},
        {"notify": {"webhook": "https://example.com/", "signing_secret": {"secret": "SHOP"}}},
    ],
)
def test_paid_models_and_secrets_need_the_allow_list(monkeypatch, keys):
    with pytest.raises(InputError, match=r"may not use .*TRAILHOUND_AGENT_"):
        AgentPolicy.from_environment().check_spec(make_spec(**keys))
    monkeypatch.setenv("TRAILHOUND_AGENT_MODELS", "openai:gpt-4o, openai-compatible:*,ollama:*")
    monkeypatch.setenv("TRAILHOUND_AGENT_SECRETS", "Shop")
    monkeypatch.setenv("TRAILHOUND_AGENT_MAX_TOKENS", "1e6")
    AgentPolicy.from_environment().check_spec(make_spec(**keys))


def test_own_ollama_needs_no_allow_list_unless_it_has_a_key(monkeypatch):
    monkeypatch.delenv("OLLAMA_API_KEY", raising=False)
    AgentPolicy().check_spec(make_spec(model="ollama:qwen3"))
    monkeypatch.setenv("OLLAMA_API_KEY", "key")
    with pytest.raises(InputError, match="ollama:qwen3"):
        AgentPolicy().check_spec(make_spec(model="ollama:qwen3"))


def test_unpriced_model_needs_a_token_budget():
    with pytest.raises(InputError, match="TRAILHOUND_AGENT_MAX_TOKENS"):
        AgentPolicy(("*",), max_usd=5).check_spec(make_spec(model="openai-compatible:any"))


@pytest.mark.parametrize("amount", ["", "five", "-1", "nan", "inf"])
def test_allowed_models_need_a_valid_budget(monkeypatch, amount):
    monkeypatch.setenv("TRAILHOUND_AGENT_MODELS", "openai:*")
    monkeypatch.setenv("TRAILHOUND_AGENT_MAX_USD", amount)
    with pytest.raises(ConfigurationError, match="TRAILHOUND_AGENT_MAX_USD"):
        AgentPolicy.from_environment()


@pytest.mark.parametrize(("requested", "expected"), [(None, 2), (100, 2), (0.5, 0.5)])
def test_limit_is_lowered_to_the_remaining_budget(requested, expected):
    spec = make_spec(model="openai:gpt-4o", limits={"max_usd": requested})
    spends = [CrawlSpend(usd=1), CrawlSpend(usd=2)]
    assert AgentPolicy(max_usd=5).apply_budget(spec, spends).limits.max_usd == expected


async def test_crawls_share_one_budget(monkeypatch, serve):
    site = serve({"/": make_page("Home", body="<p>Basic costs $5</p>")})
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", site.origin.removeprefix("http://"))
    monkeypatch.setenv("TRAILHOUND_AGENT_MODELS", "openai:*")
    monkeypatch.setenv("TRAILHOUND_AGENT_MAX_TOKENS", "10000")
    with ModelServer() as server:
        server.patch_environment(monkeypatch)
        spec = make_spec(seeds=[site.make_url()], model=server.model, keep_open=True)
        manager = AgentCrawlManager(None)
        try:
            await manager.start_crawl(spec, "first")
            await manager.wait_for_progress("first", 60)
            for other_manager in (manager, AgentCrawlManager(None)):
                with pytest.raises(InputError, match="reserved by open crawls"):
                    await other_manager.start_crawl(spec, "second")
            await manager.stop_crawl("first")
            progress = await manager.wait_for_progress("first", 60, until_closed=True)
            await manager.start_crawl(spec, "second")
            max_tokens = manager.get_stored_crawl("second").load_spec().limits.max_tokens
        finally:
            await manager.aclose()
    assert max_tokens == 10_000 - progress["model"]["tokens"] < 10_000
