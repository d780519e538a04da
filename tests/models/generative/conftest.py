import pytest

from tests.support.account import MemoryBudget
from tests.support.model_server import MODEL_NAMES, ModelServer
from trailhound.models.generative import GenerativeModel


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        yield server.patch_environment(monkeypatch)


@pytest.fixture
def budget():
    return MemoryBudget()


@pytest.fixture
def provider():
    """Parametrize this to run a test against other providers' wire formats."""
    return "openai"


@pytest.fixture
async def model(server, provider):
    model = GenerativeModel(MODEL_NAMES[provider])
    yield model
    await model.aclose()
