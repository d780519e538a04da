"""The requirements that learned list and detail templates both place on a record."""

from collections.abc import Collection, Sequence

from trailhound.extraction.current_price import is_amount_text
from trailhound.extraction.field_types import is_free_price
from trailhound.extraction.induction.field_rules import LearnedRule, is_in_page_heading
from trailhound.extraction.induction.value_locator import LocatedExample
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import FieldSelector, Template

_UNGUARDED = {"unique": False, "shape": None, "line_count": None, "price": None, "first_link": False}


def has_guard(rule: FieldSelector) -> bool:
    return any(getattr(rule, key) for key in _UNGUARDED)


def get_example_fields(objective: Objective, examples: Sequence[LocatedExample]) -> list[str]:
    """Return the names of the objective's fields that have a value in at least one example."""
    return [name for name in objective.field_names if any(name in example.matches for example in examples)]


def find_identifying_field(
    objective: Objective, examples: Sequence[LocatedExample], field_names: Collection[str]
) -> list[str]:
    """Return the one of `field_names` that every record must have, as a list that may be empty.

    Of the fields that all examples have, key fields first and amounts last, this is the first whose values
    all differ, or else the first.
    """
    common_fields = [
        name
        for name in (
            *objective.key,
            *sorted(field_names, key=lambda name: _is_amount(examples[0].data.get(name))),
        )
        if name in field_names and all(name in example.matches for example in examples)
    ]
    distinct_fields = [
        name
        for name in common_fields
        if len({str(example.data[name]) for example in examples}) == len(examples)
    ]
    return (distinct_fields or common_fields)[:1]


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) or is_amount_text(str(value)) or is_free_price(str(value))


def find_subject_fields(objective: Objective, examples: Sequence[LocatedExample]) -> list[str]:
    """Return the fields that name what each example's page is about, those with the longest values first.

    Their values differ between the pages, and each is in its page's `title` or only `h1`.
    """

    def is_page_subject(example: LocatedExample, name: str) -> bool:
        has_one_h1 = example.page.tree.xpath("count(//h1[normalize-space()]) = 1")
        matches = filter(is_in_page_heading, example.matches.get(name, ()))
        return any(has_one_h1 or match.element.tag == "title" for match in matches)

    names = [
        name
        for name in objective.field_names
        if all(is_page_subject(example, name) for example in examples)
        and len({str(example.data[name]) for example in examples}) == len(examples)
    ]
    return sorted(names, key=lambda name: -sum(len(str(example.data[name])) for example in examples))


def build_field_selectors(
    learned_rules: dict[str, LearnedRule], required: Collection[str], identifying: Collection[str]
) -> dict[str, FieldSelector]:
    """Return the rules with `required` set, and with the relaxed `shape` on the `identifying` fields."""
    return {
        name: learned.rule.model_copy(
            update={
                "required": name in required,
                "shape": learned.relaxed_shape if name in identifying else learned.rule.shape,
            }
        )
        for name, learned in learned_rules.items()
    }


def remove_guards(template: Template, field_names: Collection[str]) -> Template:
    """Return a copy of `template` without the guards on `field_names`."""
    unguarded = {name: template.fields[name].model_copy(update=_UNGUARDED) for name in field_names}
    return template.model_copy(update={"fields": template.fields | unguarded})


def compute_min_fields(examples: Sequence[LocatedExample], field_names: Collection[str]) -> int:
    """Return a majority of `field_names`, or fewer if an example has fewer values, and at least 1."""
    min_value_count = min(sum(1 for name in field_names if name in example.matches) for example in examples)
    return max(1, min(min_value_count, len(field_names) // 2 + 1))
