import asyncio

import pytest

from trailhound.errors import InputError, LoginError
from trailhound.pipeline.login_store import LoginStore, SharedSession
from trailhound.pipeline.storage import CrawlStorage
from trailhound.spec import parse_spec
from trailhound.store import crawls
from trailhound.store.database import Store
from trailhound.web.login.flow import LoginResult
from trailhound.web.login.signals import LoginMarkers


@pytest.fixture
def storage(monkeypatch):
    monkeypatch.setattr("trailhound.pipeline.login_store.SCRYPT_COST", 2)
    store = Store()
    crawls.create_crawl(store, "crawl")
    with crawls.open_read_session(store, "crawl") as session:
        start_number = session.crawl_row.start
    yield CrawlStorage(store, "crawl", start_number)
    store.close()


@pytest.mark.parametrize("is_refused", [False, True])
async def test_concurrent_workers_sign_in_once(storage, is_refused):
    outcomes = []

    async def sign_in():
        result = LoginResult([], LoginMarkers([], []), origins=[], landing_url=None, is_confirmed=True)
        outcomes.append(LoginError("refused") if is_refused else SharedSession(result, storage.start_number))
        await asyncio.sleep(0.05)
        if is_refused:
            raise outcomes[-1]
        return outcomes[-1]

    attempts = [LoginStore(storage, b"password").obtain_session(None, sign_in) for _ in range(5)]
    results = await asyncio.gather(*attempts, return_exceptions=True)
    assert list(map(repr, results)) == list(map(repr, outcomes)) * 5
    if not is_refused:
        assert await LoginStore(storage, b"another password").load_session() is None


@pytest.mark.parametrize(
    "fields", [{"p": "hunter2"}, {"user": {"secret": "USER"}, "user[password]": "hunter2"}]
)
def test_plain_password_is_refused_without_quoting_it(fields):
    login = {"url": "https://example.com/login", "fields": fields}
    with pytest.raises(InputError, match=r"fetch\.login\.fields.*TRAILHOUND_SECRET_") as error:
        parse_spec({"seeds": ["https://example.com/"], "fetch": {"login": login}})
    assert "hunter2" not in str(error.value)
