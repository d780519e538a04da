"""The items of `fetch.actions`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from trailhound.spec.base import SpecModel
from trailhound.spec.selectors import MAX_SELECTOR_LENGTH, translate_selector

DEFAULT_ACTION_LIMIT = 100


def to_browser_selector(selector: str) -> str:
    """Return `selector` in Playwright's syntax. Raise ValueError unless it selects elements."""
    from lxml import etree

    xpath, is_css, is_own_text = translate_selector(selector.replace(":has-text(", ":contains("))
    is_node_set = isinstance(etree.XPath(xpath)(etree.Element("html")), list)
    if is_own_text or "::attr(" in selector or not is_node_set:
        raise ValueError(f"{selector[:200]!r} must select an element, with CSS or XPath")
    return f"css={selector.replace(':contains(', ':has-text(')}" if is_css else f"xpath={xpath}"


def _check_selector(selector: str) -> str:
    to_browser_selector(selector)
    return selector


_Selector = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SELECTOR_LENGTH),
    AfterValidator(_check_selector),
]


class PageAction(SpecModel):
    """One step on a rendered page. It has exactly one of `click`, `scroll` and `wait_for`."""

    click: _Selector | None = None
    """Click the element that this CSS or XPath selector matches, if the page shows one."""
    repeat: bool = False
    """Repeat the click until the element is gone, is disabled or brings nothing new."""
    scroll: Literal[True] | None = None
    """Scroll the page and its panels to their end, until nothing new is loaded."""
    wait_for: _Selector | None = None
    """Wait for an element that this CSS or XPath selector matches. A page without one gives no records."""
    limit: int = Field(DEFAULT_ACTION_LIMIT, ge=1, le=10_000)
    """The most clicks of a repeated `click`, or the most times that `scroll` loads more, on one page."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        names = [name for name in ("click", "scroll", "wait_for") if getattr(self, name)]
        if len(names) != 1:
            raise ValueError(
                f"an action has exactly one of click, scroll and wait_for; got {', '.join(names) or 'none'}"
            )
        if self.repeat and not self.click:
            raise ValueError(f"repeat applies to click only, not to {names[0]}")
        if self.limit != DEFAULT_ACTION_LIMIT and not (self.repeat or self.scroll):
            raise ValueError(f"limit ({self.limit}) applies only to scroll, and to click with repeat")
        return self
