"""The `selectors` section of an objective, and the translation of selectors to XPath."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)

from trailhound.spec.base import Name, SpecModel
from trailhound.spec.json_paths import compile_json_path, expand_json_path, is_json_path

MAX_SELECTOR_LENGTH = 2000
MAX_TEMPLATES = 20
XPATH_LITERAL = r"""(?:"[^"]*"|'[^']*')"""

_XPATH_PREFIX = re.compile(r"[/(@]|\.(?:[./\[]|$)")
# `h3 ::text` is Scrapy's syntax for all the text inside `h3`, which is equivalent to `h3` here.
_DESCENDANT_TEXT = re.compile(r"(?<=[^\s>+~,])\s+\*?::text(?=\s*(?:,|$))")
_HAS_CLASS = re.compile(rf"""has-class\(\s*["'](?P<name>[^\s"']+)["']\s*\)|{XPATH_LITERAL}""")
_FUNCTION = re.compile(r"([^\W\d][\w.-]*)\s*\(")
_KNOWN_FUNCTION = re.compile(
    "and|or|div|mod|node|text|comment|processing-instruction|last|position|count|id|name|local-name"
    "|namespace-uri|string|concat|starts-with|contains|substring(-before|-after)?|string-length"
    "|normalize-space|translate|boolean|not|true|false|lang|number|sum|floor|ceiling|round"
)
_HTML_ONLY_OPTIONS = ("skip_struck", "like", "line", "line_count", "first_link", "price", "in_column")
_VARIABLE_OR_NAMESPACE = re.compile(r"\$|(?<!:):(?!:)")


class TranslatedSelector(NamedTuple):
    """A selector as XPath 1.0."""

    xpath: str
    is_css: bool = False
    is_own_text: bool = False
    """Whether the selector ends in `::text`, which excludes the text of child elements."""


def translate_selector(selector: str) -> TranslatedSelector:
    """Translate `selector` to XPath. Raises ValueError unless it is valid CSS or XPath 1.0."""
    import cssselect  # Imported lazily, like lxml: only specs with selectors need it.

    css_error_text = ""
    if not _XPATH_PREFIX.match(selector):
        try:
            return _translate_css(selector)
        except (cssselect.SelectorError, ValueError, RecursionError) as error:
            css_error_text = f"CSS ({error}) or "
    xpath = _HAS_CLASS.sub(_expand_has_class, selector)
    try:
        _check_xpath(xpath)
    except ValueError as error:
        raise ValueError(f"{selector[:200]!r} is not valid {css_error_text}XPath ({error})") from None
    return TranslatedSelector(xpath)


def _expand_has_class(match: re.Match[str]) -> str:
    """Expand `has-class("name")` to standard XPath. A matched string literal is returned unchanged."""
    if not match["name"]:
        return match[0]
    return f"contains(concat(' ', normalize-space(@class), ' '), ' {match['name']} ')"


def _translate_css(selector: str) -> TranslatedSelector:
    import cssselect

    paths, own_text_flags = [], set()
    for parsed_selector in cssselect.parse(_DESCENDANT_TEXT.sub("", selector)):
        path = cssselect.HTMLTranslator().selector_to_xpath(parsed_selector)
        if selector.startswith("::"):
            path = "self::*"
        paths.append(
            path.replace("descendant-or-self::*[position() = 1]", "self::*")
            + _build_attribute_step(parsed_selector)
        )
        own_text_flags.add(parsed_selector.pseudo_element == "text")
    xpath = " | ".join(paths)
    _check_xpath(xpath)
    return TranslatedSelector(xpath, is_css=True, is_own_text=own_text_flags == {True})


def _build_attribute_step(parsed_selector: Any) -> str:
    """Return the XPath step for the `::attr(name)` of a parsed CSS selector, or "" if it has none."""
    pseudo_element = parsed_selector.pseudo_element
    if pseudo_element in (None, "text"):
        return ""
    if getattr(pseudo_element, "name", None) != "attr" or len(pseudo_element.arguments) != 1:
        raise ValueError("it may end in ::text or ::attr(name) only")
    name = str(pseudo_element.arguments[0].value).lower()
    if not re.fullmatch(r"[a-z_][\w.:-]*", name):
        raise ValueError(f"{name!r} is not an attribute's name")
    return f"/@*[name() = '{name}']" if ":" in name else f"/@{name}"


def _check_xpath(xpath: str) -> None:
    from lxml import etree

    without_literals = re.sub(XPATH_LITERAL, "''", xpath)
    try:
        compiled = etree.XPath(xpath, regexp=False)
        # libxml2 reports these errors only when a page causes that subexpression to be evaluated.
        if _VARIABLE_OR_NAMESPACE.search(without_literals):
            raise ValueError("variables and namespaces are not available")
        for name in _FUNCTION.findall(without_literals):
            if not _KNOWN_FUNCTION.fullmatch(name):
                raise ValueError(f"XPath 1.0 has no function {name}()")
        compiled(etree.Element("html"))
    except etree.XPathError as error:
        raise ValueError(str(error)) from None


def _is_accepted(check: Callable[[str], object], selector: str) -> bool:
    try:
        check(selector)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=256)
def is_valid_html_selector(selector: str) -> bool:
    return not is_json_path(selector) and _is_accepted(translate_selector, selector)


def is_valid_json_path(selector: str) -> bool:
    return _is_accepted(compile_json_path, selector)


def _check_selector(selector: str) -> str:
    if is_json_path(selector):
        compile_json_path(selector)
    else:
        translate_selector(selector)
    return selector


def _check_selects_elements(selector: str) -> str:
    from lxml import etree

    if is_json_path(selector):
        return selector
    xpath, _, is_own_text = translate_selector(selector)
    is_node_set = isinstance(etree.XPath(xpath)(etree.Element("html")), list)
    if is_own_text or not is_node_set or re.search(r"(@[\w*-]+|text\(\))\s*$", xpath):
        raise ValueError(f"{selector[:200]!r} must select elements, not text or attributes")
    return selector


Selector = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SELECTOR_LENGTH),
    AfterValidator(_check_selector),
]
Marker = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class FieldSelector(SpecModel):
    """One field's selector. A plain string is shorthand for `{"select": ...}`."""

    select: Selector
    """CSS, XPath or JSONPath, relative to `each`. `:scope` or `@` is the match of `each` itself."""
    after: Marker | None = None
    """Keep the text after this marker. A match without the marker has no value."""
    before: Marker | None = None
    """Keep the text before this marker. A match without the marker has no value."""
    word: int | None = Field(None, ge=-100, le=100)
    """Keep one word of the remaining text: 0 is the first, -1 the last."""
    skip_struck: bool = False
    """Omit struck-through text, such as the price before a sale."""
    unique: bool = False
    """The field is null if its matches have different values."""
    shape: Selector | None = None
    """A test relative to `each`, such as `count(p) = 3`. The field is null in a record that fails it."""
    like: Marker | None = None
    """A sample such as `$9.99`. A page with no value in this format does not match the template."""
    type: Literal["number", "boolean", "array", "string"] | None = None
    """Convert to a number, a boolean or a string, or collect every match. A `schema` overrides it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which disambiguates `1,299`. By default it follows the page's language."""
    required: bool = False
    """Omit the record if this field has no value."""
    line: int | Literal["each"] | None = None
    """Split a match at `br` and blocks, and keep one line (0 is the first, -1 the last) or `each` line."""
    line_count: int | None = Field(None, ge=1)
    """With `line`, the field is null if its match has another number of lines."""
    contains: Marker | None = None
    """A match or line without this text has no value."""
    until: list[Marker] | None = Field(None, max_length=20)
    """Cut the text at each of these markers that it has. One ending in `(` cuts at its last occurrence."""
    first_link: bool = False
    """If a match is a list of links, keep the first."""
    price: Literal["current", "any"] | None = None
    """The field is null unless it has a digit or is free. `current` also prefers an adjacent sale price."""
    in_column: bool = False
    """Keep only the matches in the table column of the cell that `each` matched."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"select": value} if isinstance(value, str) else value

    @model_serializer(mode="wrap")
    def _serialize_compactly(self, serialize: SerializerFunctionWrapHandler) -> Any:
        serialized = {
            key: value for key, value in serialize(self).items() if value is not None and value is not False
        }
        return self.select if len(serialized) == 1 else serialized


class NextPage(SpecModel):
    """How to reach a listing's next page. A plain string is shorthand for `{"select": ...}`."""

    select: Selector | None = None
    """Selects the next page's URL, or its cursor. Without it, `parameter` counts pages or items."""
    parameter: Name | None = None
    """The query parameter that takes the cursor, the page number or the offset."""
    step: int | None = Field(None, ge=1)
    """What counting adds. By default 1, or the page's item count for a name such as `offset` or `skip`."""
    condition: Selector | None = Field(None, alias="while")
    """The listing ends on a page where this selects nothing, null or false."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        value = {"select": value} if isinstance(value, str) else value
        return _map_selectors(value, ("select", "while"), _expand_unless_html)

    @model_validator(mode="after")
    def _check_consistency(self) -> NextPage:
        if not (self.select or self.parameter):
            raise ValueError(
                "give 'select' for a URL or a cursor, or 'parameter' for a page number or an offset"
            )
        if self.select and self.step:
            raise ValueError("give 'select' or 'step', not both")
        return self

    @model_serializer(mode="wrap")
    def _serialize_compactly(self, serialize: SerializerFunctionWrapHandler) -> Any:
        serialized = {key: value for key, value in serialize(self).items() if value is not None}
        return self.select if list(serialized) == ["select"] else serialized


def _expand_unless_html(selector: str) -> str:
    return selector if is_valid_html_selector(selector) else expand_json_path(selector, "$")


def _map_selectors(value: Any, keys: tuple[str, ...], convert: Callable[[str], str]) -> Any:
    """Return the unvalidated `value` with `convert` applied to the strings under `keys`."""
    if not isinstance(value, dict):
        return value
    return value | {key: convert(value[key]) for key in keys if isinstance(value.get(key), str)}


def _expand_json_paths(template: dict[str, Any]) -> dict[str, Any]:
    """Return an unvalidated template with `$` or `@` before each path that lacks one."""

    def expand_relative(selector: str) -> str:
        return expand_json_path(selector, "@")

    def expand_absolute(selector: Any) -> Any:
        return expand_json_path(selector, "$") if isinstance(selector, str) else selector

    template = dict(_map_selectors(template, ("each",), expand_absolute))
    template |= _map_selectors(template, ("shape",), expand_relative)
    if isinstance(template.get("when"), list):
        template["when"] = list(map(expand_absolute, template["when"]))
    template["fields"] = {
        name: _map_selectors(
            {"select": rule} if isinstance(rule, str) else rule, ("select", "shape"), expand_relative
        )
        for name, rule in template["fields"].items()
    }
    return template


class Template(SpecModel):
    """The selectors for one page layout."""

    when: list[Selector] = Field(default_factory=list, max_length=50)
    """Selectors that must all match on a page for this template to apply."""
    each: Annotated[Selector, AfterValidator(_check_selects_elements)] | None = None
    """Selects the element or the JSON value of each record. Without it a page yields one record."""
    shape: Selector | None = None
    """A test relative to `each`, such as `count(td) = 4`. A record that fails it is rejected and counted."""
    fields: dict[Name, FieldSelector] = Field(min_length=1, max_length=200)
    """Maps a field name to its selector."""
    min_fields: int | None = Field(None, ge=1)
    """The template applies only if a record on the page has at least this many values."""
    having: list[Name] = Field(default_factory=list, max_length=200)
    """An element without text for these fields is not a record. Unlike with `required`, they may be null."""
    site: Annotated[str, StringConstraints(min_length=1, max_length=300)] | None = None
    """The template applies only on this host and its subdomains."""
    next: NextPage | None = None
    """Selects the next page's URL or cursor. That page is followed whatever `follow` is."""

    @property
    def is_json(self) -> bool:
        """Whether the selectors are JSONPath."""
        return is_json_path(next(iter(self.fields.values())).select)

    def convert_to_json_template(self) -> Template | None:
        """Return the template as JSONPath, or None if it is not valid as that. `items` is also CSS."""
        if self.is_json:
            return self
        template = {key: value for key, value in self.model_dump().items() if key != "otherwise"}
        try:
            converted = Template.model_validate(_expand_json_paths(template))
        except ValueError:
            return None
        return converted if converted.is_json else None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthands(cls, value: Any) -> Any:
        """Read all selectors as JSONPath if `each` or a field is one."""
        if not (isinstance(value, dict) and isinstance(fields := value.get("fields"), dict)):
            return value
        selectors = [rule.get("select") if isinstance(rule, dict) else rule for rule in fields.values()]
        is_json = any(
            isinstance(text, str) and is_json_path(text.strip()) for text in [value.get("each"), *selectors]
        )
        return _expand_json_paths(value) if is_json else value

    @model_validator(mode="after")
    def _check_one_language(self) -> Template:
        selectors = [self.each, self.shape, *self.when]
        selectors += [selector for rule in self.fields.values() for selector in (rule.select, rule.shape)]
        present = list(filter(None, selectors))
        if json_path := next(filter(is_json_path, present), None):
            if other := next((selector for selector in present if not is_json_path(selector)), None):
                raise ValueError(
                    f"{other[:200]!r} is not valid JSONPath, as it must be beside {json_path[:200]!r}"
                )
            for name, rule in self.fields.items():
                options = rule.model_dump()
                if option := next(
                    (key for key in _HTML_ONLY_OPTIONS if isinstance(options, dict) and key in options), None
                ):
                    raise ValueError(f"the field {name!r} has {option!r}, which does not apply to JSON")
        return self

    @model_validator(mode="after")
    def _check_having(self) -> Template:
        if unknown_names := [name for name in self.having if name not in self.fields]:
            raise ValueError(f"'having' names {unknown_names[0]!r}, which is not in 'fields'")
        return self

    @model_serializer(mode="wrap")
    def _serialize_compactly(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return {key: value for key, value in serialize(self).items() if value}


class Selectors(Template):
    """The primary template, and fallbacks for other page layouts."""

    otherwise: list[Template] = Field(default_factory=list, max_length=MAX_TEMPLATES - 1)
    """Fallback templates. The first that applies to a page extracts its records."""

    @property
    def templates(self) -> list[Template]:
        return [self, *self.otherwise]

    @property
    def has_json_paths(self) -> bool:
        return any(template.is_json for template in self.templates)

    @property
    def field_names(self) -> list[str]:
        return list(dict.fromkeys(name for template in self.templates for name in template.fields))
