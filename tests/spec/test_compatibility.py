import re

import pytest

from tests.spec.test_crawl import make_spec
from trailhound.errors import InputError
from trailhound.spec import parse_spec
from trailhound.spec.compatibility import check_spec_compatibility


def test_compatibility_allows_new_seeds_limits_fetch_model_and_stop_conditions():
    changes = {
        "seeds": ["example.org"],
        "model": "openai:x",
        "limits": {"max_pages": 1},
        "fetch": {"delay": 1},
    }
    new_spec = parse_spec({**make_spec(done_when="all", stall_after=2), **changes})
    assert check_spec_compatibility(parse_spec(make_spec(target_items=1)), new_spec) is None


@pytest.mark.parametrize(
    ("new_spec", "message"),
    [
        (make_spec(name="other"), "the list of objectives was ['objective_1'] and is now ['other']"),
        (make_spec(key="plan"), "the key of objective 'objective_1' was [] and is now ['plan']"),
        (
            make_spec(fields={"plan": "name", "price": "fee"}),
            "(at price) was 'monthly price' and is now 'fee'",
        ),
        ({**make_spec(), "per_site": True}, "per_site was False"),
    ],
)
def test_compatibility_rejects_other_changes_by_name(new_spec, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check_spec_compatibility(parse_spec(make_spec()), parse_spec(new_spec))
