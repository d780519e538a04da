"""The value types that parsing a page produces."""

from typing import Literal

from msgspec import Struct


class Link(Struct, frozen=True, omit_defaults=True):
    """A visible link with its surrounding text, for link rating."""

    url: str
    text: str = ""
    """The anchor text, or else the anchor's label, title or image alt text."""
    heading: str = ""
    """The nearest preceding heading."""
    context: str = ""
    """The sentence, list item or table row that contains the link, or a term with its definition."""
    in_main: bool = True
    """False in navigation, headers, footers and sidebars."""
    is_next: bool = False
    """Whether the link leads to the next page of a listing."""
    search_score: float = 0
    """For a result of the site's own search, how well it matches, from 0 to 1. Else 0."""

    @property
    def has_description(self) -> bool:
        """Whether `context` has the form "text: description"."""
        return self.context.startswith(f"{self.text}: ")


class Block(Struct, frozen=True, omit_defaults=True):
    """One unit of a page's text, in reading order."""

    kind: Literal["heading", "paragraph", "item", "row", "definition", "code"]
    text: str
    """Plain text. A row names each value's column; a definition starts with its term."""
    headings: tuple[str, ...] = ()
    """The headings of the enclosing sections, outermost first, then the labels of tabs and accordions."""
    in_main: bool = True
    """False in boilerplate, such as navigation, footers and sidebars."""
    is_link: bool = False
    """Whether all its text is in links to pages, as opposed to email addresses and phone numbers."""
