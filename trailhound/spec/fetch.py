"""The `fetch` section of the spec.

Error messages never quote a header value, an invalid name or a proxy URL, as any may contain a credential.
"""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from trailhound.spec.actions import PageAction
from trailhound.spec.base import SpecModel, Url
from trailhound.urls import get_origin, normalize_url

_SECRET_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,99}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
HEADER_VALUE = re.compile(r"[\t -~]{0,16384}")
MANAGED_HEADER = re.compile(
    r"host|connection|keep-alive|upgrade|te|trailer|expect|range|accept-encoding"
    r"|transfer-encoding|content-(length|encoding)|if-.*|proxy-.*",
    re.IGNORECASE,
)
"""Matches the names of the headers that only the crawler may set."""
_CREDENTIAL_HEADER = re.compile(
    r"cookie|token|secret|passw(or)?d|credential|signature|session|[cx]srf|jwt"
    r"|auth(?!or(?!i[sz]))|(api|access|app|[-_]|^)key\b",
    re.IGNORECASE,
)
_PASSWORD_FIELD = re.compile(r"pass(?!enger|port)|pwd?\b|pwd|secret|kennwort|\bpin\b", re.IGNORECASE)
_CREDENTIAL_VALUE = re.compile(r"(bearer|basic) +\S", re.IGNORECASE)
_USE_SECRET_HINT = (
    'a spec is kept in the crawl\'s history, so write {"secret": "NAME"} '
    "and set TRAILHOUND_SECRET_NAME for the worker"
)


class Secret(SpecModel):
    """A reference to a credential that is configured on the worker."""

    secret: str
    """The name under which the worker's environment defines the value and its allowed origins."""

    @field_validator("secret")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not _SECRET_NAME.fullmatch(name) or name.upper().endswith("_ORIGINS"):
            raise ValueError(
                "give the secret's name, not its value: letters, digits and underscores, "
                "starting with a letter and not ending in _ORIGINS"
            )
        return name


def _parse_text_or_secret(value: Any) -> Any:
    """Select the union member, so that an invalid value produces one error instead of one per member."""
    if not isinstance(value, str | dict | Secret):
        raise ValueError(f'give text in quotes, or {{"secret": "NAME"}}; got {type(value).__name__}')
    return value.strip() if isinstance(value, str) else Secret.model_validate(value)


TextOrSecret = Annotated[str | Secret, BeforeValidator(_parse_text_or_secret)]


def _parse_field_value(value: Any) -> Any:
    return value if isinstance(value, str) else _parse_text_or_secret(value)


class LoginSpec(SpecModel):
    """A sign-in form to submit before the first page, and again when the session expires."""

    url: Url
    """The page that has the form."""
    fields: dict[str, Annotated[str | Secret, BeforeValidator(_parse_field_value)]] = Field(max_length=32)
    """Values by input name. Give the password as `{"secret": NAME}`. Hidden inputs are sent as they are."""

    @field_validator("fields")
    @classmethod
    def _check_fields(cls, fields: dict[str, str | Secret]) -> dict[str, str | Secret]:
        for name, value in fields.items():
            if isinstance(value, str) and is_password_field(name):
                raise ValueError(f"{name[:100]!r} is a credential; {_USE_SECRET_HINT}")
        if not any(isinstance(value, Secret) for value in fields.values()):
            raise ValueError(f"the password must be a secret; {_USE_SECRET_HINT}")
        return fields

    @property
    def secrets(self) -> dict[str, Secret]:
        """The fields that are secrets."""
        return {name: value for name, value in self.fields.items() if isinstance(value, Secret)}


def is_password_field(name: str) -> bool:
    return _PASSWORD_FIELD.search(name) is not None


class FetchSpec(SpecModel):
    """How pages are requested."""

    concurrency: int = Field(32, ge=1, le=1024)
    """Maximum concurrent requests, across all hosts and workers."""
    per_host: int = Field(4, ge=1, le=1024)
    """Maximum concurrent requests to one host, across all workers."""
    delay: float = Field(0, ge=0, le=86_400)
    """Seconds between requests to one host. A longer Crawl-delay in robots.txt takes precedence."""
    timeout: float = Field(30, gt=0, le=3600)
    """Timeout in seconds for one request, including its body."""
    robots: bool = True
    """Obey robots.txt and `nofollow` robots tags."""
    sitemaps: bool = True
    """Collect links from the sitemaps of the seeds' hosts."""
    render: Literal["never", "auto", "always"] = "never"
    """Render pages in Chromium. `auto` renders only those whose content scripts probably draw."""
    headers: dict[str, TextOrSecret] = Field(default_factory=dict, max_length=64)
    """Extra request headers. Give a credential as `{"secret": NAME}`."""
    proxy: TextOrSecret | None = None
    """An HTTP proxy's URL. Give one that contains a password as `{"secret": NAME}`."""
    site_search: bool = True
    """For a question to the `local` model, use the site's search, which may be sent words of the goal."""
    actions: list[PageAction] = Field(default_factory=list, max_length=20)
    """Clicks, scrolls and waits that run in order on each page. With any, every page is rendered."""
    login: LoginSpec | None = None
    """A sign-in form. Its session is used for all requests to that site."""

    @property
    def secrets(self) -> list[Secret]:
        """Every secret that the section names."""
        values = [*self.headers.values(), self.proxy, *(self.login.fields.values() if self.login else ())]
        return [value for value in values if isinstance(value, Secret)]

    @model_validator(mode="before")
    @classmethod
    def _enable_rendering(cls, value: Any) -> Any:
        if not (isinstance(value, dict) and value.get("actions")):
            return value
        if value.get("render") == "never":
            raise ValueError("actions need a browser, but render is 'never'; remove one of the two")
        return {"render": "always", **value}

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str | Secret]) -> dict[str, str | Secret]:
        for name, value in headers.items():
            _check_header(name, value)
        if len({name.lower() for name in headers}) < len(headers):
            raise ValueError("a header is given twice, in different letter case")
        return headers

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str | Secret | None) -> str | Secret | None:
        if not isinstance(proxy, str):
            return proxy
        if "@" in proxy:
            raise ValueError(f"the URL holds a user name or password; {_USE_SECRET_HINT}")
        if (origin := parse_origin(proxy)) is None:
            raise ValueError(
                "give an http or https proxy with no path, such as http://proxy.example.com:3128"
            )
        return origin


def parse_origin(text: str) -> str | None:
    """Return `text` as a normalized `scheme://host:port`, or None if it is not an origin."""
    url = normalize_url(text, text)
    return get_origin(url) if url and url == f"{get_origin(url)}/" else None


def _check_header(name: str, value: str | Secret) -> None:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name is one word such as Accept-Language, with no colon or space")
    if MANAGED_HEADER.fullmatch(name):
        raise ValueError(f"{name} is managed by the crawler and cannot be set")
    if isinstance(value, Secret):
        if name.lower() == "user-agent":
            raise ValueError("User-Agent cannot be a secret")
    elif _CREDENTIAL_HEADER.search(name) or _CREDENTIAL_VALUE.match(value):
        raise ValueError(f"{name} is a credential; {_USE_SECRET_HINT}")
    elif not HEADER_VALUE.fullmatch(value):
        raise ValueError(f"the value of {name} must be one line of ASCII text, of at most 16 KiB")
