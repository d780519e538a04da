"""Posts events to the URL of `notify.webhook`, with the headers of the Standard Webhooks specification."""

import base64
import contextlib
from datetime import UTC, datetime

from standardwebhooks import Webhook

from trailhound.errors import ConfigurationError
from trailhound.spec.fetch import FetchSpec, Secret
from trailhound.spec.notify import NotifySpec, parse_webhook_url
from trailhound.web.errors import make_status_error, parse_retry_after
from trailhound.web.http.address_guard import AddressGuard
from trailhound.web.http.client import HttpClient, StreamedResponse
from trailhound.web.http.secrets import get_variable_name, read_secret_value

TIMEOUT_SECONDS = 15.0
_KEY_PREFIX = "whsec_"


class WebhookEndpoint:
    """The receiver's URL and signing key. Raises ConfigurationError if a secret is missing or invalid."""

    def __init__(self, settings: NotifySpec) -> None:
        self._url = _read_url(settings.webhook)
        self._signer = _read_signer(settings.signing_secret) if settings.signing_secret else None

    async def post_event(self, client: HttpClient, event_id: str, body: str) -> None:
        """Send one request. Raise FetchError unless its status is 2xx: a redirect is not followed."""
        now = datetime.now(UTC).replace(microsecond=0)
        headers = {
            "accept": "*/*",
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if self._signer:
            headers["webhook-signature"] = self._signer.sign(event_id, now, body)
        await client.request(self._url, headers, _check_response, method="POST", content=body.encode())


def create_webhook_client(guard: AddressGuard) -> HttpClient:
    """Return a client that has none of the crawl's headers, secrets and cookies."""
    return HttpClient(FetchSpec(timeout=TIMEOUT_SECONDS), guard)


async def _check_response(response: StreamedResponse) -> None:
    """Raise FetchError unless the status is 2xx. The body is never read."""
    if not 200 <= response.status < 300:
        retry_after = parse_retry_after(response.headers.get("retry-after", ""))
        raise make_status_error(response.status, retry_after)


def _read_url(webhook: str | Secret) -> str:
    if url := parse_webhook_url(read_secret_value(webhook) if isinstance(webhook, Secret) else webhook):
        return url
    name = get_variable_name(webhook) if isinstance(webhook, Secret) else "notify.webhook"
    raise ConfigurationError(
        f"{name} must be the webhook's http or https URL, without a user name or password"
    )


def _read_signer(secret: Secret) -> Webhook:
    # The prefix keeps a spec from signing with another secret, such as a password, which a receiver could
    # then guess offline.
    value = read_secret_value(secret)
    with contextlib.suppress(ValueError):
        encoded_key = value.removeprefix(_KEY_PREFIX).rstrip("=")
        key = base64.b64decode(encoded_key + "=" * (-len(encoded_key) % 4), validate=True)
        if key and value.startswith(_KEY_PREFIX):
            return Webhook(key)
    raise ConfigurationError(
        f"{get_variable_name(secret)} (notify.signing_secret) must be {_KEY_PREFIX} and a Base64 key; "
        f"make one with: echo {_KEY_PREFIX}$(openssl rand -base64 32)"
    )
