from trailhound.spec import Limits
from trailhound.store import crawls, model_cache


def test_budget_and_responses_persist_across_sessions(store):
    limits, reservations = Limits(max_model_calls=2), []
    for response in ("first", "second", "third"):
        with crawls.open_write_session(store, "crawl") as session:
            reservations.append(model_cache.reserve_budget(session, limits, tokens=3_000_000_000, usd=0.5))
            model_cache.save_responses(session, {"key": response})
    assert reservations == [True, True, False]
    with crawls.open_read_session(store, "crawl") as session:
        assert model_cache.load_responses(session, ["key", "other"]) == {"key": "first"}
