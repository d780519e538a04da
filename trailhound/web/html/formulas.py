"""Converts formulas to text: their TeX source if the page has it, or else a linear form of their MathML."""

import re

from trailhound.web.html.elements import Element, collapse_whitespace

_MAX_DEPTH = 60
_ATOM = re.compile(r"[-+−]?(?:\w+|\d+\.\d+)|\([^()]*\)|.?")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2064)) | {0x2064: " "}
_OPERATORS_BY_TAG = {
    "mfrac": "/",
    "msup": "^",
    "msub": "_",
    "msubsup": "_^",
    "mover": "^",
    "munder": "_",
    "munderover": "_^",
}
_SEPARATORS_BY_TAG = {"mtable": "; ", "mtr": ", ", "mfenced": ", "}


def is_tex_script(script: Element) -> bool:
    """Return whether `script` is the source of a MathJax formula."""
    return script.get("type", "").startswith("math/tex")


def is_display_formula(formula: Element) -> bool:
    """Return whether `formula` is on a line of its own."""
    return formula.get("display") == "block" or "mode=display" in formula.get("type", "")


def get_tex_source(formula: Element) -> str:
    """Return the TeX source of a `math` or `script` element on one line, or "" if it has none."""
    annotations = (
        note.text for note in formula.iter("annotation") if "tex" in note.get("encoding", "").lower()
    )
    source = formula.text if formula.tag == "script" else next(annotations, None)
    if source is None and "\\" in formula.get("alttext", ""):
        source = formula.get("alttext")
    source = collapse_whitespace(source or "")
    return match[1].strip() if (match := _STYLE_WRAPPER.fullmatch(source)) else source


def get_formula_text(formula: Element) -> str:
    """Return the text of a `math` or `script` element, such as `10^6` or `(a+b)/2`."""
    return get_tex_source(formula) or _linearize_mathml(formula, 0).translate(_INVISIBLE_OPERATORS)


def group_operand(text: str) -> str:
    """Return `text` in parentheses, unless it is a single number, name or symbol."""
    return text if _ATOM.fullmatch(text) else f"({text})"


def _linearize_mathml(element: Element, depth: int) -> str:
    tag = str(element.tag)
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not len(element) or depth > _MAX_DEPTH:
        text = collapse_whitespace("".join(element.itertext()))
        return f" {text} " if tag in ("mtext", "mspace") or (tag == "mi" and len(text) > 1) else text
    parts = [_linearize_mathml(child, depth + 1) for child in element]
    operators = _OPERATORS_BY_TAG.get(tag, "")
    if operators and len(parts) == len(operators) + 1:
        base, *operands = [group_operand(part.strip()) for part in parts]
        return base + "".join(map(str.__add__, operators, operands, strict=True))
    if tag == "mroot" and len(parts) == 2:
        return f"{group_operand(parts[0])}^(1/{group_operand(parts[1])})"
    text = _SEPARATORS_BY_TAG[tag].join(parts) if tag in _SEPARATORS_BY_TAG else _join_terms(parts)
    if tag == "msqrt":
        return f"√({text})"
    return f"{element.get('open', '(')}{text}{element.get('close', ')')}" if tag == "mfenced" else text


def _join_terms(terms: list[str]) -> str:
    """Concatenate `terms`, with a space where one would extend another, as in `1 3/4` or `x^2 y`."""
    pieces = [""]
    for term in filter(None, terms):
        previous = pieces[-1]
        is_compound = any(operator in previous for operator in "^_/")
        needs_space = previous[-1:].isalnum() and (term[0].isdigit() or (is_compound and term[0].isalnum()))
        pieces.append(f" {term}" if needs_space else term)
    return "".join(pieces)
