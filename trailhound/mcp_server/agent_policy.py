"""The operator's allow-lists and budget for the specs that an agent submits."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from trailhound.errors import ConfigurationError, InputError
from trailhound.spec import CrawlSpec, Limits

MODELS_VARIABLE = "TRAILHOUND_AGENT_MODELS"
SECRETS_VARIABLE = "TRAILHOUND_AGENT_SECRETS"
MAX_USD_VARIABLE = "TRAILHOUND_AGENT_MAX_USD"
MAX_TOKENS_VARIABLE = "TRAILHOUND_AGENT_MAX_TOKENS"

_UNPRICED_PREFIXES = ("ollama:", "openai-compatible:")


class CrawlSpend(NamedTuple):
    """What one crawl has spent or, while it is open, can still reach."""

    tokens: int = 0
    usd: float = 0.0

    def include_limits(self, limits: Limits) -> CrawlSpend:
        return CrawlSpend(max(self.tokens, limits.max_tokens or 0), max(self.usd, limits.max_usd or 0.0))


@dataclass(frozen=True)
class AgentPolicy:
    """The models and secrets that an agent may name, and the budget that all agents' crawls share."""

    model_patterns: tuple[str, ...] = ()
    secret_names: tuple[str, ...] = ()
    max_usd: float | None = None
    max_tokens: int | None = None

    @classmethod
    def from_environment(cls) -> AgentPolicy:
        """Read the TRAILHOUND_AGENT_* variables. Raise ConfigurationError if models have no budget."""
        max_usd, max_tokens = _read_amount(MAX_USD_VARIABLE), _read_amount(MAX_TOKENS_VARIABLE)
        model_patterns = _read_list(MODELS_VARIABLE)
        if model_patterns and max_usd is None and max_tokens is None:
            raise ConfigurationError(
                f"{MODELS_VARIABLE} allows {', '.join(model_patterns)} without a budget; "
                f"set {MAX_USD_VARIABLE} or {MAX_TOKENS_VARIABLE}"
            )
        return cls(
            model_patterns=model_patterns,
            secret_names=tuple(name.upper() for name in _read_list(SECRETS_VARIABLE)),
            max_usd=max_usd,
            max_tokens=None if max_tokens is None else int(max_tokens),
        )

    def check_spec(self, spec: CrawlSpec) -> None:
        """Raise InputError if `spec` names a secret or a paid model that the operator has not allowed."""
        for value in spec.secrets:
            if value.secret.upper() not in self.secret_names:
                raise InputError(
                    f"an agent may not use the secret {value.secret!r}; "
                    f"the user can allow it in the MCP server's {SECRETS_VARIABLE}"
                )
        model = spec.model or ""
        if not spec.is_generative or _is_free_model(model):
            return
        if not any(fnmatchcase(model, pattern) for pattern in self.model_patterns):
            allowed = ", ".join(("local", *self.model_patterns))
            raise InputError(
                f"an agent may not use the model {model!r} (allowed: {allowed}); "
                f"the user can allow it in the MCP server's {MODELS_VARIABLE}"
            )
        if model.startswith(_UNPRICED_PREFIXES) and self.max_tokens is None:
            raise InputError(
                f"the model {model!r} has no known price; the user must set {MAX_TOKENS_VARIABLE}"
            )

    def apply_budget(self, spec: CrawlSpec, other_crawls: Iterable[CrawlSpend]) -> CrawlSpec:
        """Return `spec` with its limits lowered to what `other_crawls` leave, or raise InputError."""
        spends, limits = list(other_crawls), spec.limits.model_dump()
        max_usd = None if (spec.model or "").startswith(_UNPRICED_PREFIXES) else self.max_usd
        for key, variable, total, used in (
            ("max_tokens", MAX_TOKENS_VARIABLE, self.max_tokens, sum(spend.tokens for spend in spends)),
            ("max_usd", MAX_USD_VARIABLE, max_usd, sum(spend.usd for spend in spends)),
        ):
            if total is None:
                continue
            if used >= total:
                raise InputError(
                    f"the agents' budget ({variable}={total:g}) is spent, or reserved by open crawls; "
                    f"finish or stop those, and give later crawls a lower limits.{key}"
                )
            limits[key] = total - used if limits[key] is None else min(limits[key], total - used)
        return spec.model_copy(update={"limits": Limits(**limits)})


def _is_free_model(model: str) -> bool:
    """Return whether `model` runs on the operator's own Ollama server, and not on Ollama's paid service."""
    is_hosted = model.lower().endswith("cloud") or os.environ.get("OLLAMA_API_KEY", "").strip()
    return model.startswith("ollama:") and not is_hosted


def _read_list(variable: str) -> tuple[str, ...]:
    return tuple(os.environ.get(variable, "").replace(",", " ").split())


def _read_amount(variable: str) -> float | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ConfigurationError(f"{variable} must be a number of at least 0, not {text!r}")
    return amount
