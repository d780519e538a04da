"""Sends one request through pydantic-ai: bounds its cost, measures its usage and classifies its errors."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal, cast

import genai_prices
from pydantic_ai import exceptions
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from trailhound.models.generative.budget import CallCost
from trailhound.models.generative.errors import KeyRefusedError, ModelError
from trailhound.models.generative.prompt import Prompt
from trailhound.models.generative.providers import PLACEHOLDER_API_KEY, ProviderClient

type OverflowCause = Literal["cut_off", "too_long"]
"""The reply exceeded the output limit, or the prompt exceeded the context. Stored in the response cache."""

_CHAT_TEMPLATE_TOKENS = 128
"""The allowance for the role markers and preamble that a server adds to two messages."""
_MIN_REPLY_TOKENS = 256
_THINKING_STEP_TOKENS = 1024
_MAX_THINKING_TOKENS = 8192
_MAX_ERROR_DETAIL_LENGTH = 400
_ASCII_TOKEN = re.compile(r" ?[A-Za-z][a-z]{0,3}| ?[!-/:-@\[-`{-~]{1,2}|[\x00-\x7f]")
"""Up to four letters, up to two punctuation marks, or any other character, such as a digit."""
_ZERO_COST = CallCost(tokens=0, usd=0.0)


@dataclass(frozen=True)
class EndpointRequest:
    """A request that is ready to send, with an upper bound on its cost."""

    messages: list[ModelMessage]
    settings: ModelSettings
    text: str
    """The contents of `messages`, concatenated."""
    max_cost: CallCost


@dataclass(frozen=True)
class EndpointResult:
    """The cost of a request, and its reply text, error or overflow."""

    cost: CallCost
    text: str = ""
    error: ModelError | None = None
    overflow: OverflowCause | None = None
    """Set if a smaller task could succeed."""


class ModelEndpoint:
    """One model of one provider.

    It adapts to failures: it raises the thinking allowance if thinking exhausts the output limit, and stops
    sending reply schemas if the server rejects them.
    """

    def __init__(self, model_name: str, client: ProviderClient) -> None:
        self.model_name = model_name
        self._client = client
        self._model = client.model
        self._thinking_tokens = _THINKING_STEP_TOKENS if _is_thinking_mandatory(client) else 0
        # Small open models need constrained decoding. Hosted ones do not, and some bill the schema as input.
        self._sends_schema = client.pricing_provider is None
        self.is_priced = self._compute_price(RequestUsage(input_tokens=1)) is not None

    def build_request(self, prompt: Prompt, max_output_tokens: int) -> EndpointRequest:
        """Build the request for `prompt`. The thinking allowance is added to `max_output_tokens`."""
        parts = (SystemPromptPart(prompt.instructions), UserPromptPart(prompt.data))
        messages = self._model.prepare_messages([ModelRequest(parts)])
        contents = (getattr(part, "content", "") for message in messages for part in message.parts)
        text = "".join(map(str, contents))
        max_input_tokens = _CHAT_TEMPLATE_TOKENS + _count_max_tokens(text)
        max_output_tokens += self._thinking_tokens
        # Some providers cache prompts automatically and charge more for the write, so price both cases.
        usages = (
            RequestUsage(
                input_tokens=max_input_tokens,
                output_tokens=max_output_tokens,
                cache_write_tokens=cache_write_tokens,
            )
            for cache_write_tokens in (0, max_input_tokens)
        )
        max_usd = max(self._compute_price(usage) or 0.0 for usage in usages)
        return EndpointRequest(
            messages=messages,
            settings=self._build_settings(prompt, max_output_tokens),
            text=text,
            max_cost=CallCost(tokens=max_input_tokens + max_output_tokens, usd=max_usd),
        )

    def may_truncate(self, request: EndpointRequest, *, use_estimate: bool) -> bool:
        """Return whether the server could silently drop part of `request` to fit its context.

        The upper bound on tokens is about three times the real count. `use_estimate` replaces it with a
        closer figure that is not a guarantee, for a task whose only alternative is to omit text.
        """
        if (limit := self._client.truncation_limit_tokens) is None:
            return False
        input_tokens = _estimate_tokens(request.text) if use_estimate else _count_max_tokens(request.text)
        return _CHAT_TEMPLATE_TOKENS + input_tokens + _MIN_REPLY_TOKENS > limit

    async def send_request(self, request: EndpointRequest) -> EndpointResult:
        """Send `request` once. Provider errors are returned, not raised. An unknown cost is `max_cost`."""
        try:
            response = await self._model.request(request.messages, request.settings, ModelRequestParameters())
        except (exceptions.AgentRunError, ValueError) as error:
            if _is_context_overflow(error):
                return EndpointResult(_ZERO_COST, overflow="too_long")
            cost = _ZERO_COST if _is_unbilled(error) else request.max_cost
            return EndpointResult(cost, error=self._convert_error(error))
        usage, cost = response.usage, request.max_cost
        if usage.input_tokens:
            cost = CallCost(tokens=usage.total_tokens, usd=self._compute_price(usage) or 0.0)
        return self._convert_response(response, cost)

    async def aclose(self) -> None:
        await self._client.http_client.aclose()

    def _build_settings(self, prompt: Prompt, max_output_tokens: int) -> ModelSettings:
        settings = self._client.settings | {"max_tokens": max_output_tokens}
        if self._model.profile.get("supports_thinking"):
            settings["thinking"] = False
        if self._sends_schema:
            response_format = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": prompt.reply_schema},
            }
            extra_body = cast(dict[str, Any], settings.get("extra_body", {}))
            settings["extra_body"] = {**extra_body, "response_format": response_format}
        return settings

    def _convert_response(self, response: ModelResponse, cost: CallCost) -> EndpointResult:
        """Classify `response`, and raise the thinking allowance if thinking used up the output limit."""
        if response.finish_reason == "content_filter":
            refusal = ModelError("refusal", f"{self.model_name} declined to answer.", retryable=False)
            return EndpointResult(cost, error=refusal)
        limit = self._client.truncation_limit_tokens
        if limit and response.usage.total_tokens > limit:
            return EndpointResult(cost, overflow="too_long")
        text = response.text or ""
        if response.finish_reason != "length":
            return EndpointResult(cost, text)
        if text.strip() and not (_has_thinking(response) and self._thinking_tokens < _MAX_THINKING_TOKENS):
            return EndpointResult(cost, overflow="cut_off")
        # Thinking used the output tokens, so a smaller task would not help. Allow more on the retry.
        self._thinking_tokens = min(
            _MAX_THINKING_TOKENS, 2 * self._thinking_tokens + 2 * _THINKING_STEP_TOKENS
        )
        message = f"{self.model_name} reached its output limit before it had answered."
        return EndpointResult(cost, error=ModelError("cut_off", message))

    def _convert_error(self, error: Exception) -> ModelError:
        """Convert a pydantic-ai exception to a ModelError whose message does not contain the API key."""
        if fatal_message := self._describe_fatal_error(error):
            return KeyRefusedError(fatal_message)
        detail = _redact_api_key(str(error), self._client.api_key)[:_MAX_ERROR_DETAIL_LENGTH]
        message = f"{self.model_name} failed: {detail}"
        retry_after = getattr(error, "retry_after", None)
        match error:
            case exceptions.ModelRateLimitError():
                return ModelError("rate_limit", message, retry_after=retry_after)
            case exceptions.ModelTimeoutError():
                return ModelError("timeout", message)
            case exceptions.ContentFilterError():
                return ModelError("refusal", message, retryable=False)
            case exceptions.ModelRequestRejectedError():
                is_schema_error = any(word in detail for word in ("response_format", "schema", "grammar"))
                if is_schema_error:
                    self._sends_schema = False
                return ModelError("rejected", message, retryable=is_schema_error)
            case exceptions.UnexpectedModelBehavior() | ValueError():
                return ModelError("unparsable", message)
        if (status := getattr(error, "status_code", None)) is None:
            return ModelError("unreachable", message)
        cause = "overloaded" if status in (502, 503, 529) else "outage"
        return ModelError(cause, message, retry_after=retry_after)

    def _describe_fatal_error(self, error: Exception) -> str | None:
        """Return the message for a quota, authentication or unknown-model error, or None for any other.

        The provider's own message is never included, because it may quote any part of the API key.
        """
        status = f" (HTTP {error.status_code})" if isinstance(error, exceptions.ModelHTTPError) else ""
        variable = f"{self._client.api_key_variable} in the worker's environment"
        match error:
            case exceptions.ModelQuotaExceededError():
                return (
                    f"The account behind {self.model_name} has no credit or quota left{status}. "
                    f"Add some, or change {variable}."
                )
            case exceptions.ModelAuthenticationError() if self._client.api_key == PLACEHOLDER_API_KEY:
                return f"{self.model_name} refused a request without a key{status}. Set {variable}."
            case exceptions.ModelAuthenticationError():
                return f"The key for {self.model_name} was refused{status}. Check {variable}."
            case exceptions.ModelNotFoundError():
                return f"The server does not know the model {self.model_name}{status}. Check its name."
        return None

    def _compute_price(self, usage: RequestUsage) -> float | None:
        """Return the price of `usage` in US dollars, or None if the model has no known price."""
        if (provider := self._client.pricing_provider) is None:
            return None
        try:
            price = genai_prices.calc_price(usage, self._model.model_name, provider_id=provider)
        except LookupError:
            return None
        return float(price.total_price)


def _redact_api_key(text: str, api_key: str) -> str:
    """Replace `api_key` in `text`. Providers quote it in full, or only its two ends around asterisks."""

    def redact_word(word: re.Match[str]) -> str:
        return "[key]" if word[0].startswith(api_key[:8]) or word[0].endswith(api_key[-4:]) else word[0]

    return re.sub(r"[\w*-]+", redact_word, text.replace(api_key, "[key]"))


def _count_max_tokens(text: str) -> int:
    """Return an upper bound on the token count of `text`.

    No tokenizer emits more than one token per byte, but some apply NFKC first, which expands ligatures.
    """
    return max(len(form.encode()) for form in (text, unicodedata.normalize("NFKC", text)))


def _estimate_tokens(text: str) -> int:
    """Return a high estimate of the token count of `text`.

    It counts a token for each match of _ASCII_TOKEN, and for every two bytes of other characters.
    """
    non_ascii_bytes = len(text.encode()) - len(text.encode("ascii", "ignore"))
    return len(_ASCII_TOKEN.findall(text)) + non_ascii_bytes // 2


def _is_thinking_mandatory(client: ProviderClient) -> bool:
    profile = client.model.profile
    # Gemini 3 and later accept a lower thinking level, but thinking cannot be disabled.
    has_thinking_levels = profile.get("supports_thinking") and profile.get("google_supports_thinking_level")
    return bool(profile.get("thinking_always_enabled") or has_thinking_levels)


def _has_thinking(response: ModelResponse) -> bool:
    details = response.usage.details
    return bool(response.thinking or details.get("reasoning_tokens") or details.get("thoughts_tokens"))


def _is_context_overflow(error: Exception) -> bool:
    is_from_llama_cpp = isinstance(error, exceptions.ModelHTTPError) and "available context size" in str(
        error
    )
    return is_from_llama_cpp or isinstance(error, exceptions.ModelContextWindowExceededError)


def _is_unbilled(error: Exception) -> bool:
    """Return whether the request cannot have been billed. One that timed out or was interrupted can."""
    if isinstance(error, exceptions.ModelConnectionError):
        return error.phase in ("connect", "pool")
    return isinstance(error, exceptions.ModelHTTPError)
