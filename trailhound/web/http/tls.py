"""Creates the TLS context for pages and models."""

import os
import ssl
import sys

from trailhound.errors import ConfigurationError


def create_ssl_context() -> ssl.SSLContext:
    """Return a verifying context that trusts the system's store, SSL_CERT_FILE and SSL_CERT_DIR.

    certifi's bundle is used only on a system without a store. Raise ConfigurationError if SSL_CERT_FILE
    cannot be loaded, which OpenSSL would ignore.
    """
    ca_file = os.environ.get("SSL_CERT_FILE")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.platform == "darwin":
        import truststore  # OpenSSL cannot read the keychain.

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The same flags as curl. `ssl.create_default_context` adds VERIFY_X509_STRICT, which rejects a CA
    # without a keyUsage extension, such as one from `openssl req -x509`.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    paths = ssl.get_default_verify_paths()
    if ca_file:
        try:
            context.load_verify_locations(cafile=ca_file, capath=paths.capath)
        except OSError as error:
            raise ConfigurationError(
                f"SSL_CERT_FILE must name a file of PEM certificates; loading {ca_file!r} failed: {error}"
            ) from None
    elif paths.cafile or (paths.capath and os.listdir(paths.capath)):
        context.load_verify_locations(cafile=paths.cafile, capath=paths.capath)
    else:
        import certifi

        context.load_verify_locations(cafile=certifi.where())
    return context
