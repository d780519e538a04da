"""Credentials that a spec names. The worker's environment gives their values and allowed origins."""

import base64
import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

import ada_url

from trailhound.errors import ConfigurationError
from trailhound.spec.fetch import HEADER_VALUE, FetchSpec, Secret, is_password_field, parse_origin
from trailhound.web.http.response import RawHeaders

# A shorter value could appear in a page by chance, and masking it would corrupt records.
_MIN_MASKED_LENGTH = 8
_TOKEN = re.compile(r"[^\s;,=\"]{12,}(?![^\s;,=\"]|=[^=;])")


class Secrets:
    """The secret headers, login fields and proxy URL of one crawl, read from the environment.

    The constructor raises ConfigurationError if a variable is missing or invalid. No message includes a
    secret's value.
    """

    def __init__(self, settings: FetchSpec) -> None:
        self.proxy = _read_proxy(settings.proxy) if isinstance(settings.proxy, Secret) else settings.proxy
        self._headers_by_origin: dict[str, dict[str, str]] = {}
        for header, secret in settings.headers.items():
            if isinstance(secret, Secret):
                self._bind_header(header, secret, settings.proxy)
        values = {value for headers in self._headers_by_origin.values() for value in headers.values()}
        login_secrets = settings.login.secrets if settings.login else {}
        self.login_values = {
            name: read_secret_value(secret, stripped_characters="\r\n")
            for name, secret in login_secrets.items()
        }
        self.login_origins = {
            name: _read_origins(secret, settings.proxy) for name, secret in login_secrets.items()
        }
        # Masking the word itself would corrupt every sign-in form.
        maskable = {name: value for name, value in self.login_values.items() if value != "password"}
        password_names = [name for name in login_secrets if is_password_field(name)] or login_secrets
        passwords = [value for name, value in maskable.items() if name in password_names]
        self._credentials = _list_values_to_mask([*values, *passwords])
        """They exclude a secret user name, which a session cookie may contain."""
        self._spec_values = [*values, *maskable.values()]
        self._masked_values = _list_values_to_mask(self._spec_values)

    def get_headers(self, origin: str) -> dict[str, str]:
        """Return the secret headers that may be sent to `origin`."""
        return self._headers_by_origin.get(origin, {})

    def contains_secret(self, text: str) -> bool:
        """Return whether `text` contains a secret header's value or a password."""
        return any(part.decode() in text for part in self._credentials)

    def mask_credentials(self, text: str) -> str:
        """Return `text` with asterisks in place of what `contains_secret` finds."""
        for part in self._credentials:
            text = text.replace(part.decode(), "*" * len(part))
        return text

    def set_session_tokens(self, tokens: Iterable[str]) -> None:
        """Mask the `tokens` of the current login session too."""
        self._masked_values = _list_values_to_mask([*self._spec_values, *tokens])

    def mask_bytes(self, data: bytes) -> bytes:
        """Return `data` with every secret replaced by asterisks.

        Sites may echo credentials, and responses are stored. The length is preserved so that binary formats
        stay valid.
        """
        for part in self._masked_values:
            data = data.replace(part, b"*" * len(part))
        return data

    def mask_headers(self, raw_headers: RawHeaders) -> RawHeaders:
        return (
            [(name, self.mask_bytes(value)) for name, value in raw_headers]
            if self._masked_values
            else raw_headers
        )

    def _bind_header(self, header: str, secret: Secret, proxy: str | Secret | None) -> None:
        """Register `secret` as the value of `header` for each of its allowed origins."""
        value, origins = read_secret_value(secret), _read_origins(secret, proxy)
        if not HEADER_VALUE.fullmatch(value):
            raise ConfigurationError(
                f"{get_variable_name(secret)} must be one line of ASCII text, of at most 16 KiB"
            )
        for origin in origins:
            self._headers_by_origin.setdefault(origin, {})[header.lower()] = value


def _list_values_to_mask(values: Iterable[str]) -> list[bytes]:
    """Return the strings to mask for all `values`, longest first."""
    return sorted({part for value in values for part in _find_values_to_mask(value)}, key=len, reverse=True)


def _find_values_to_mask(value: str) -> list[bytes]:
    """Return the strings to mask for a secret: `value`, the tokens or cookie values in it, and encodings."""
    parts = [part for part in (value, *_TOKEN.findall(value)) if len(part) >= _MIN_MASKED_LENGTH]
    return [form.encode() for part in parts for form in _iter_encoded_forms(part)]


def _iter_encoded_forms(text: str) -> Iterator[str]:
    """Yield `text` as it appears in plain text, a URL, HTML, JSON and Base64."""
    json_form = json.dumps(text)[1:-1]
    yield from (text, quote(text), quote(text, safe=""), quote_plus(text))
    yield from (html.escape(text), html.escape(text, quote=False), json_form, json_form.replace("/", "\\/"))
    # Within a longer Base64 string, the form depends on the byte offset modulo 3. Omit the characters at
    # either end that also encode bits of the adjacent bytes.
    for offset, start_index in enumerate((0, 2, 3)):
        data = bytes(offset) + text.encode()
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(data).decode()[start_index : len(data) * 4 // 3]


def get_variable_name(secret: Secret) -> str:
    return f"TRAILHOUND_SECRET_{secret.secret.upper()}"


def read_secret_value(secret: Secret, stripped_characters: str | None = None) -> str:
    """Return the value of `secret`, by default without surrounding whitespace. Raise ConfigurationError."""
    if value := os.environ.get(get_variable_name(secret), "").strip(stripped_characters):
        return value
    raise ConfigurationError(
        f"the spec names the secret {secret.secret}; set {get_variable_name(secret)} for the worker"
    )


def _read_origins(secret: Secret, proxy: str | Secret | None) -> list[str]:
    """Return the origins that may receive `secret`, through the spec's `proxy` if there is one."""
    variable = f"{get_variable_name(secret)}_ORIGINS"
    entries = os.environ.get(variable, "").replace(",", " ").split()
    origins = [origin for entry in entries if "*" not in entry and (origin := parse_origin(entry))]
    if not origins or len(origins) < len(entries):
        raise ConfigurationError(
            f"set {variable} for the worker to the exact origins that may receive the secret "
            f"{secret.secret}, such as https://example.com,https://www.example.com"
        )
    has_http_origin = any(origin.startswith("http://") for origin in origins)
    if has_http_origin and isinstance(proxy, str) and proxy not in origins:
        raise ConfigurationError(
            f"the spec's proxy could read the secret {secret.secret} on its way to an http:// origin; "
            f"add the proxy to {get_variable_name(secret)}_ORIGINS, or give the proxy as a secret"
        )
    return origins


def _read_proxy(secret: Secret) -> str:
    if parse_origin(url := read_secret_value(secret)):
        return ada_url.normalize_url(url)
    raise ConfigurationError(
        f"{get_variable_name(secret)} must be a proxy's URL, such as http://user:password@proxy.example.com:3128"
    )
