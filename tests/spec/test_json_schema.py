import pytest

from trailhound.spec.json_schema import SchemaValidator

TITLE = "Stainless steel kitchen scissors with soft handles (large)"


@pytest.mark.parametrize("pattern", [r"^(\w+\s?)+$", r"^(\w|\w\w|\s)+$", r"^(?=S)(\w+\s?)+\1$"])
def test_pattern_with_exponential_backtracking_terminates(pattern):
    assert not SchemaValidator({"pattern": pattern}).is_valid(TITLE)
    by_name = SchemaValidator({"patternProperties": {pattern: True}, "additionalProperties": False})
    assert not by_name.is_valid({TITLE: 1})


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^(\w+\s?)+$", "Größe 東京", "a-b"),
        (r"^\d+\Z", "12", "12a"),
        (r"^(?P<a>x)(?P=a)$", "xx", "xy"),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", "1.5", "."),
        (r"^[[\]]$", "[", "a"),
        (r"(?i)eur", "5 EUR", "5 USD"),
    ],
)
def test_pattern_syntax(pattern, matching, other):
    validator = SchemaValidator({"pattern": pattern})
    assert (validator.is_valid(matching), validator.is_valid(other)) == (True, False)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"pattern": "(a"}, r"not a JSON Schema: .*\(a"),
        ({"type": "text"}, "not a JSON Schema: .*text"),
        ({"$ref": "#/$defs/gone"}, "must point at a part of the schema: .*gone"),
    ],
)
def test_invalid_schema_error_names_the_value(schema, message):
    with pytest.raises(ValueError, match=message):
        SchemaValidator(schema)


def test_remote_reference_is_not_fetched(serve):
    site = serve({"*": "{}"})
    with pytest.raises(ValueError, match="must point at a part of the schema"):
        SchemaValidator({"$ref": site.make_url("/schema.json")})
    assert site.log == []


def test_null_is_absent_in_a_record_and_unknown_in_a_condition():
    validator = SchemaValidator({"properties": {"price": {"type": "number"}}, "required": ["name"]})
    assert validator.is_valid_record({"name": None, "price": None})
    assert not validator.is_satisfied_by({"name": None, "price": 1})
    assert not validator.is_satisfied_by({"name": "a", "price": None})
    assert validator.is_satisfied_by({"name": "a", "price": 1})


@pytest.mark.parametrize(
    ("schema", "data", "is_match"),
    [
        ({"required": ["price"]}, {"price": None}, False),
        ({"required": ["price"]}, {"price": 0, "plan": None}, True),
        ({"properties": {"plan": {"const": "Basic"}}}, {"plan": None, "price": 9}, False),
        ({"properties": {"plan": {"const": "Basic"}}}, {"plan": "Basic", "price": None}, True),
        ({"properties": {"note": {"type": ["string", "null"]}}}, {"note": None}, True),
        ({"pattern": "frost"}, "a frost alert", True),
        ({"pattern": "frost"}, "a heat alert", False),
    ],
)
def test_null_never_satisfies_a_condition(schema, data, is_match):
    assert SchemaValidator(schema).is_satisfied_by(data) is is_match


@pytest.mark.parametrize(
    ("price", "is_match"),
    [
        (9, True),
        ("$9.50", True),
        ("$50", False),
        (50, False),
        ("$1", False),
        ("Ask us", False),
        (None, False),
    ],
)
def test_bounds_in_a_condition_apply_to_text(price, is_match):
    validator = SchemaValidator({"properties": {"price": {"maximum": 10, "exclusiveMinimum": 1}}})
    assert validator.is_satisfied_by({"price": price}) is is_match


def test_nested_null_does_not_satisfy_required():
    validator = SchemaValidator({"properties": {"offers": {"contains": {"required": ["price"]}}}})
    assert not validator.is_satisfied_by({"offers": [{"price": None}]})
    assert validator.is_satisfied_by({"offers": [{"price": None}, {"price": 1}]})
