"""Creating a provider's client from a model name and environment variables."""

import subprocess
import sys

import pytest

from tests.models.generative.samples import LINKS, PLANS_OBJECTIVE
from tests.support.model_server import API_KEY
from trailhound.errors import ConfigurationError
from trailhound.models.generative import GenerativeModel


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("openai:m", "OPENAI_API_KEY"),
        ("anthropic:m", "ANTHROPIC_API_KEY"),
        ("google:m", "GOOGLE_API_KEY"),
        ("openai-compatible:m", "OPENAI_COMPATIBLE_BASE_URL"),
    ],
)
def test_missing_variable_error_names_it(server, monkeypatch, name, variable):
    monkeypatch.delenv(variable)
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    with pytest.raises(ConfigurationError, match=variable):
        GenerativeModel(name)


def test_missing_extra_error_has_install_command(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.models.anthropic", None)
    with pytest.raises(ConfigurationError, match=r'pip install "trailhound\[anthropic\]"'):
        GenerativeModel("anthropic:m")


@pytest.mark.parametrize("name", ["acme:m", "http://127.0.0.1:1/v1", "openai:", "google:../../files"])
def test_model_name_cannot_select_an_endpoint(server, name):
    with pytest.raises(ConfigurationError, match="provider:name"):
        GenerativeModel(name)


async def test_api_key_is_not_sent_to_another_provider(server, budget, monkeypatch):
    monkeypatch.delenv("OPENAI_COMPATIBLE_API_KEY")
    model = GenerativeModel("openai-compatible:gpt-4o")
    await model.rate_links(budget, PLANS_OBJECTIVE, LINKS)
    await model.aclose()
    assert API_KEY not in str(server.calls[0].headers)
    assert not model.is_priced


def test_unknown_model_has_no_price(server):
    assert not GenerativeModel("openai:made-up").is_priced


def test_package_import_loads_no_slow_library():
    slow_modules = "{'pydantic_ai', 'jsonschema', 'babel', 'genai_prices'}"
    code = f"import sys, trailhound.models.generative; sys.exit(bool({slow_modules} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
