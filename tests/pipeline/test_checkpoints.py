"""State that is saved and restored across continue-as-new."""

from tests.pipeline.helpers import SEQUENTIAL_FETCH
from tests.support.site import make_page
from trailhound import Layer
from trailhound.pipeline.plan_builder import Tuning


async def test_checkpoint_restores_user_layer_and_seen_set(crawls, serve):
    restored = []

    @crawls.registry.layer("first_six")
    class FirstSixLayer(Layer):
        accepted_count = 0

        def push(self, entry):
            rejection = "enough" if self.accepted_count == 6 else self.inner.push(entry)
            if rejection is None:
                self.accepted_count += 1
            return rejection

        def save(self):
            return self.accepted_count

        def restore(self, state):
            self.accepted_count = state
            restored.append(state)

    @crawls.registry.seen_set("any_case")
    class CaseInsensitiveSeenSet:
        def __init__(self):
            self.urls = set()

        def __contains__(self, url):
            return url.lower() in self.urls

        def add(self, url):
            self.urls.add(url.lower())

        def save(self):
            return sorted(self.urls)

        def restore(self, state):
            self.urls = set(state)

    site = serve(
        {f"/p{number}": make_page(f"Page {number}", "/P0", "/p0", f"/p{number + 1}") for number in range(9)}
    )
    crawls.tuning = Tuning(continue_as_new_events=12)
    frontier = {"layers": ["first_six"], "seen": "any_case"}
    result, _ = await crawls.run(
        {"seeds": [site.make_url("/p0")], "frontier": frontier, "fetch": SEQUENTIAL_FETCH}
    )
    assert site.pages == [f"/p{number}" for number in range(6)]
    assert result["refused_links"] == {"enough": 1}
    assert len(set(restored)) > 1
