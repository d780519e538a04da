"""Reads the CSS that affects text: inline styles, and the simple rules of a page's `style` elements.

A simple rule is unconditional, and its selector is one or two compounds of a tag, classes and an id.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from trailhound.web.html.elements import Element
from trailhound.web.html.tag_index import iter_elements

Keys = frozenset[str]
Declarations = tuple[tuple[str, str], ...]
"""Pairs of property and value. A later pair overrides an earlier one."""

MAX_STYLE_SHEET_LENGTH = 20_000
"""Longer CSS is a framework bundle, which takes longer to parse than the page. It is ignored."""
_MAX_RULES_PER_KEY = 16

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
# Values that leave the text as it is, such as `position: relative`, are skipped: most rules have no others.
_DECLARATION = re.compile(
    r";\s*+(display|(?:content-)?visibility|flex-direction|flex-flow|float|position|white-space|user-select"
    r"|vertical-align|text-decoration)(?:-line)?\s*:\s*+"
    r"(?!relative|static|sticky|nowrap|normal|middle|top|bottom|baseline|underline|inherit)"
    r"([^;!]*)(!?)"
)
_COMPOUND = r"(?=[\w.#*])(\*|[a-zA-Z][\w-]*+)?+((?:[.#][\w-]++)*+)"
_SIMPLE_SELECTOR = re.compile(rf"(?:{_COMPOUND}(\s*+>\s*+|\s++))?{_COMPOUND}")
_NAME = re.compile(r"[.#][\w-]+")
_TAG = re.compile(r"[a-z][\w-]*")
_PARENTHESES = re.compile(r"\([^()]*\)")
_COMBINATOR = re.compile(r"[\s>+~]")


class StyleRule(Struct, frozen=True):
    """A simple rule. A key is a tag, `*`, `.class` or `#id`, and an element must have all the keys."""

    priority: tuple[bool, int, int, int, int]
    """Importance, specificity and source order."""
    keys: Keys
    ancestor_keys: Keys
    requires_parent: bool
    """Whether the ancestor must be the parent."""
    declarations: Declarations


def parse_declarations(css: str) -> tuple[Declarations, Declarations]:
    """Return the normal and the `!important` declarations in `css` that affect text."""
    matches = _DECLARATION.findall(f";{_COMMENT.sub('', css) if '/*' in css else css}".lower())
    if not matches:
        return (), ()
    matches = [match for match in matches if match[0] != "text-decoration" or "through" in match[1]]
    return (
        tuple([(name, value.strip()) for name, value, important in matches if not important]),
        tuple([(name, value.strip()) for name, value, important in matches if important]),
    )


def make_selector_keys(tag: str, classes: str | None, element_id: str | None) -> Keys:
    """Return the keys by which a selector can match an element with `tag`, `classes` and `element_id`."""
    return frozenset(["*", tag, f"#{element_id or ''}", *[f".{name}" for name in (classes or "").split()]])


def get_selector_keys(element: Element) -> Keys:
    """Return the keys by which a selector can match `element`."""
    return make_selector_keys(str(element.tag), element.get("class"), element.get("id"))


class StyleSheet:
    """The simple rules in `css`, indexed by key."""

    def __init__(self, css: str) -> None:
        self.rules_by_key: dict[str, list[StyleRule]] = {}
        self._ancestors_by_key: dict[str, set[Keys]] = {}
        self.names: set[str] = set()
        """The classes and ids in the selectors of the rules. No other name affects a match."""
        self.revealed_keys: set[str] = set()
        """The keys of elements that a rule displays in some state, such as `:hover`, `.open` or `@media`."""
        for order, (selectors, body, is_nested) in enumerate(_iter_rule_texts(css)):
            normal, important = parse_declarations(body)
            if normal or important:
                for selector in _PARENTHESES.sub("", selectors).split(","):
                    self._add_rule(selector.strip(), normal, important, order=order, is_nested=is_nested)

    def match_ancestor_compounds(self, keys: Keys) -> frozenset[Keys]:
        """Return the `ancestor_keys` of the rules for which an element with `keys` is the ancestor."""
        compounds = (compound for key in keys for compound in self._ancestors_by_key.get(key, ()))
        return frozenset([compound for compound in compounds if compound <= keys])

    def find_rules(self, keys: Keys) -> list[StyleRule]:
        """Return the rules whose last compound matches `keys`, lowest priority first."""
        rules = [rule for key in keys for rule in self.rules_by_key.get(key, ()) if rule.keys <= keys]
        return sorted(rules, key=lambda rule: rule.priority)

    def _add_rule(
        self, selector: str, normal: Declarations, important: Declarations, *, order: int, is_nested: bool
    ) -> None:
        match = None if is_nested else _SIMPLE_SELECTOR.fullmatch(selector)
        subject = _COMBINATOR.split(selector)[-1]
        names = _NAME.findall(subject)
        if (match is None or match[3] or len(names) > 1) and _displays_element(normal + important):
            self.revealed_keys.update(names or _TAG.findall(subject)[:1])
        if match is None:
            return
        keys, ancestor_keys = _parse_compound(match[4], match[5]), _parse_compound(match[1], match[2])
        self.names.update([key[1:] for key in keys | ancestor_keys if key[0] in ".#"])
        specificity = (selector.count("#"), selector.count("."), len(keys) + len(ancestor_keys))
        rules = self.rules_by_key.setdefault(min(keys), [])
        for is_important, declarations in ((False, normal), (True, important)):
            if declarations and (not ancestor_keys or len(rules) < _MAX_RULES_PER_KEY):
                priority = (is_important, *specificity, order)
                rules.append(StyleRule(priority, keys, ancestor_keys, ">" in selector, declarations))
                if ancestor_keys:
                    self._ancestors_by_key.setdefault(min(ancestor_keys), set()).add(ancestor_keys)


def _parse_compound(tag: str | None, names: str | None) -> Keys:
    keys = _NAME.findall(names or "")
    return frozenset([*keys, tag.lower()] if tag and (tag != "*" or not keys) else keys)


def _displays_element(declarations: Declarations) -> bool:
    return any(
        value not in ("none", "hidden") for name, value in declarations if name in ("display", "visibility")
    )


def _iter_rule_texts(css: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each rule's selectors, its declarations, and whether it is inside an at-rule or another rule."""
    depth = 0
    for chunk in _COMMENT.sub("", css).split("}"):
        *preludes, body = chunk.split("{")
        depth += len(preludes)
        if preludes:
            yield preludes[-1].rpartition(";")[2], body, depth > 1
        depth = max(depth - 1, 0)


def collect_css(tree: Element) -> str:
    """Return the CSS in the `style` elements of `tree`, or "" if it exceeds MAX_STYLE_SHEET_LENGTH."""
    sheets = []
    for style in iter_elements(tree, "style"):
        if style.text and next(style.iterancestors("noscript", "template"), None) is None:
            is_conditional = style.get("media", "").strip().lower() not in ("", "all", "screen")
            sheets.append(f"@media{{{style.text}}}" if is_conditional else style.text)
    return "\n".join(sheets) if sum(map(len, sheets)) <= MAX_STYLE_SHEET_LENGTH else ""
