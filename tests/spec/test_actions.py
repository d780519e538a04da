import pytest

from trailhound.errors import InputError
from trailhound.spec import parse_spec


@pytest.mark.parametrize(
    ("fetch", "expected_message"),
    [
        ({"render": "never", "actions": [{"scroll": True}]}, "render is 'never'"),
        ({"actions": [{}]}, "exactly one of"),
        ({"actions": [{"click": "a", "scroll": True}]}, "got click, scroll"),
        ({"actions": [{"scroll": True, "repeat": True}]}, "repeat applies to click"),
        ({"actions": [{"click": "a", "limit": 3}]}, r"limit \(3\)"),
        ({"actions": [{"click": "a["}]}, r"actions\[0\].click: 'a\[' is not valid"),
        ({"actions": [{"wait_for": "a::text"}]}, "must select an element"),
        ({"actions": [{"script": "alert(1)"}]}, "unknown key 'script'"),
    ],
)
def test_invalid_actions_are_refused(fetch, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_spec({"seeds": ["https://example.com/"], "fetch": fetch})


def test_actions_imply_rendering():
    spec = parse_spec({"seeds": ["https://example.com/"], "fetch": {"actions": [{"scroll": True}]}})
    assert parse_spec(spec.to_json()).fetch.render == "always"
