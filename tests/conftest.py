import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.crawls import CrawlHarness
from tests.support.postgres import run_postgres_server
from tests.support.site import MockSite
from tests.support.temporal import run_temporal_server

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Isolate the test from the environment variables and the data directory of the user who runs it."""
    for name in list(os.environ):
        is_setting = name.startswith(("TRAILHOUND_", "TEMPORAL_")) and name != "TRAILHOUND_CHROMIUM"
        if is_setting or name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TRAILHOUND_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def temporal_address():
    """The address of a real server with Temporal's default settings."""
    with run_temporal_server() as address:
        yield address


@pytest.fixture(scope="session")
def postgres():
    """A running `PostgresServer`."""
    with run_postgres_server() as server:
        yield server


@pytest.fixture
def serve():
    """A function that starts a `MockSite`. The sites are closed after the test."""
    sites = []

    def start_site(routes=None, **options):
        sites.append(MockSite(routes, **options))
        return sites[-1]

    yield start_site
    for site in sites:
        site.close()


@pytest.fixture
async def crawls(temporal_address):
    """A `CrawlHarness` on the shared Temporal server."""
    async with CrawlHarness(temporal_address) as crawls:
        yield crawls
