"""Creates the client for a `provider:name` from the worker's environment variables. Sends no request.

Each provider's SDK is an optional dependency, so it is imported inside its factory function.
"""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from trailhound.errors import ConfigurationError, make_missing_extra_error

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

PLACEHOLDER_API_KEY = "no-key-set"
HOSTED_SETTINGS: ModelSettings = {"max_retries": 0, "timeout": 300}
_SELF_HOSTED_SETTINGS: ModelSettings = {"max_retries": 0, "timeout": 3600, "temperature": 0}
"""The timeout is long: on a CPU a reply takes minutes, and may queue behind the crawl's other calls."""
_DEFAULT_OLLAMA_URL = "http://127.0.0.1:11434/v1"
_DEFAULT_OLLAMA_CONTEXT_TOKENS = 4096


@dataclass(frozen=True, kw_only=True)
class ProviderClient:
    """A pydantic-ai model, with its credentials and the provider's request settings."""

    model: Model
    http_client: httpx2.AsyncClient
    api_key: str = field(repr=False)
    api_key_variable: str
    settings: ModelSettings
    pricing_provider: str | None = None
    """The genai-prices provider id. None for a server whose URL the operator configures."""
    truncation_limit_tokens: int | None = None
    """The context size above which the server drops text without an error. None if it does not."""


def create_client(model_name: str) -> ProviderClient:
    """Return the client for `model_name`, which has the form `provider:name`.

    Raises ConfigurationError if the name is invalid, or an environment variable or the SDK is missing.
    """
    provider, _, name = model_name.partition(":")
    # Google puts the name in the URL path, where ".." would select another endpoint.
    if provider not in _PROVIDERS or not name or ".." in name:
        raise ConfigurationError(
            f"Unknown model {model_name!r}: give provider:name, "
            f"where provider is one of {', '.join(_PROVIDERS)}."
        )
    extra, factory = _PROVIDERS[provider]
    try:
        return factory(name)
    except ImportError as error:
        raise make_missing_extra_error(f"The model {model_name}", extra) from error


def _get_required_variable(*variables: str) -> tuple[str, str]:
    """Return the value and the name of the first of the environment `variables` that is set.

    Errors omit the value, which may be a secret.
    """
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise ConfigurationError(f"{variable} must contain only printable ASCII characters.")
            return value, variable
    raise ConfigurationError(f"Set {' or '.join(variables)} in the worker's environment to use this model.")


def _get_optional_api_key(variable: str) -> tuple[str, str]:
    """Return the API key in `variable`, or PLACEHOLDER_API_KEY, and the variable's name.

    The OpenAI SDK requires a key. Without the placeholder it would send OPENAI_API_KEY to another server.
    """
    if os.environ.get(variable, "").strip():
        return _get_required_variable(variable)
    return PLACEHOLDER_API_KEY, variable


def _get_base_url(variable: str, default: str | None = None) -> str:
    """Return the URL in `variable`, with the path `/v1` if it has none. Required if `default` is None."""
    url = _get_required_variable(variable)[0] if default is None else os.environ.get(variable) or default
    if not url.startswith(("http://", "https://")):
        # The value is omitted because a URL may contain credentials.
        raise ConfigurationError(f"{variable} must be an http or https URL such as {_DEFAULT_OLLAMA_URL}.")
    return url if urlsplit(url).path.strip("/") else url.rstrip("/") + "/v1"


def _create_anthropic_client(name: str) -> ProviderClient:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    from trailhound.models.generative.http_client import create_http_client

    api_key, variable = _get_required_variable("ANTHROPIC_API_KEY")
    http_client = create_http_client()
    return ProviderClient(
        model=AnthropicModel(name, provider=AnthropicProvider(api_key=api_key, http_client=http_client)),
        http_client=http_client,
        api_key=api_key,
        api_key_variable=variable,
        settings=HOSTED_SETTINGS,
        pricing_provider="anthropic",
    )


def _create_google_client(name: str) -> ProviderClient:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    from trailhound.models.generative.http_client import create_http_client

    api_key, variable = _get_required_variable("GOOGLE_API_KEY", "GEMINI_API_KEY")
    http_client = create_http_client()
    provider = GoogleProvider(
        api_key=api_key, http_client=http_client, retry_options=HttpRetryOptions(attempts=1)
    )
    return ProviderClient(
        model=GoogleModel(name, provider=provider),
        http_client=http_client,
        api_key=api_key,
        api_key_variable=variable,
        settings={"timeout": HOSTED_SETTINGS["timeout"]},
        pricing_provider="google",
    )


def _create_openai_client(name: str) -> ProviderClient:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIChatModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    from trailhound.models.generative.http_client import create_http_client

    api_key, variable = _get_required_variable("OPENAI_API_KEY")
    http_client = create_http_client()
    return ProviderClient(
        model=OpenAIChatModel(
            name,
            provider=OpenAIProvider(api_key=api_key, http_client=http_client),
            settings=OpenAIChatModelSettings(openai_store=False),
        ),
        http_client=http_client,
        api_key=api_key,
        api_key_variable=variable,
        settings=HOSTED_SETTINGS,
        pricing_provider="openai",
    )


def _create_ollama_client(name: str) -> ProviderClient:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.providers.ollama import OllamaProvider

    from trailhound.models.generative.http_client import create_self_hosted_http_client

    context_length = os.environ.get("OLLAMA_CONTEXT_LENGTH") or str(_DEFAULT_OLLAMA_CONTEXT_TOKENS)
    if not context_length.isdecimal():
        raise ConfigurationError(f"OLLAMA_CONTEXT_LENGTH must be a number of tokens, not {context_length!r}.")
    api_key, variable = _get_optional_api_key("OLLAMA_API_KEY")
    base_url = _get_base_url("OLLAMA_BASE_URL", _DEFAULT_OLLAMA_URL)
    http_client = create_self_hosted_http_client(api_key)
    return ProviderClient(
        model=OllamaModel(name, provider=OllamaProvider(base_url, api_key, http_client=http_client)),
        http_client=http_client,
        api_key=api_key,
        api_key_variable=variable,
        settings=_SELF_HOSTED_SETTINGS | {"extra_body": {"reasoning_effort": "none"}},
        truncation_limit_tokens=int(context_length) or _DEFAULT_OLLAMA_CONTEXT_TOKENS,
    )


def _create_openai_compatible_client(name: str) -> ProviderClient:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from trailhound.models.generative.http_client import create_self_hosted_http_client

    api_key, variable = _get_optional_api_key("OPENAI_COMPATIBLE_API_KEY")
    http_client = create_self_hosted_http_client(api_key)
    provider = OpenAICompatibleProvider(
        "openai-compatible",
        base_url=_get_base_url("OPENAI_COMPATIBLE_BASE_URL"),
        api_key=api_key,
        http_client=http_client,
        # Every server supports `max_tokens`; some ignore `max_completion_tokens`.
        profile=OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False),
    )
    return ProviderClient(
        model=OpenAIChatModel(name, provider=provider),
        http_client=http_client,
        api_key=api_key,
        api_key_variable=variable,
        settings=_SELF_HOSTED_SETTINGS,
    )


_PROVIDERS = {
    "anthropic": ("anthropic", _create_anthropic_client),
    "google": ("google", _create_google_client),
    "openai": ("openai", _create_openai_client),
    "ollama": ("ollama", _create_ollama_client),
    "openai-compatible": ("openai", _create_openai_compatible_client),
}
"""For each provider, the package extra that installs its SDK, and its factory function."""
