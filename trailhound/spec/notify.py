"""The `notify` section of the spec. Error messages never quote the URL, as it may contain a token."""

import re

from pydantic import field_validator

from trailhound.spec.base import SpecModel
from trailhound.spec.fetch import Secret, TextOrSecret
from trailhound.urls import resolve_request_url

_URL_WITHOUT_USERINFO = re.compile(r"https?://[^/?#@]+([/?#]|$)", re.IGNORECASE)


class NotifySpec(SpecModel):
    """Where changes and the crawl's end are reported."""

    webhook: TextOrSecret
    """The URL that events are posted to. Give one that contains a token as `{"secret": NAME}`."""
    signing_secret: Secret | None = None
    """The `whsec_` key that signs each request by the Standard Webhooks scheme, as `{"secret": NAME}`."""

    @field_validator("webhook")
    @classmethod
    def _check_url(cls, webhook: str | Secret) -> str | Secret:
        if isinstance(webhook, str) and parse_webhook_url(webhook) is None:
            raise ValueError(
                'give an http or https URL without a user name or password, or {"secret": "NAME"}'
            )
        return webhook

    @field_validator("signing_secret", mode="before")
    @classmethod
    def _reject_plain_key(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError('write {"secret": "NAME"}, and set TRAILHOUND_SECRET_NAME for the worker')
        return value

    @property
    def secrets(self) -> list[Secret]:
        return [value for value in (self.webhook, self.signing_secret) if isinstance(value, Secret)]


def parse_webhook_url(text: str) -> str | None:
    """Return the absolute http(s) URL `text` as it is requested, or None if it is invalid or has userinfo."""
    return resolve_request_url(text, text) if _URL_WITHOUT_USERINFO.match(text) else None
