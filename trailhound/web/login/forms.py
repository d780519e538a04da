"""Selects a page's sign-in form, and builds the request that a browser would send. All functions are pure."""

import codecs
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

import httpx

from trailhound.urls import resolve_request_url
from trailhound.web.html.elements import Element
from trailhound.web.html.page import Page
from trailhound.web.html.page_kinds import is_site_wide
from trailhound.web.session_urls import has_sign_in_word, is_sign_in_url

_CONTROL_TAGS = ("input", "button", "select", "textarea")
_TEXT_TYPES = ("text", "email", "tel", "number", "password")
_BUTTON_TYPES = ("submit", "image", "button", "reset")


class FormRequest(NamedTuple):
    """A form submission. `url` is None if the form's action is not an http(s) URL."""

    method: str
    url: str | None
    content_type: str
    body: bytes


class Form:
    """A `form` element of `page`, with its enabled controls and the button that submits it."""

    def __init__(self, page: Page, element: Element, controls: list[Element]) -> None:
        self.element = element
        self._controls = controls
        buttons = [control for control in controls if _get_type(control) in ("submit", "image")]
        # "Forgot password" or "Register" may precede the button that signs in.
        self._button = min(
            buttons,
            key=lambda button: (bool(button.get("formaction")), not _has_sign_in_label(button)),
            default=None,
        )
        self.field_names = self._get_names(None)
        self.password_names = self._get_names(("password",))
        action = self._get_attribute("action").strip()
        self.action = resolve_request_url(page.base_url, action) if action else page.url

    @property
    def is_registration(self) -> bool:
        """Whether the form sets a new password."""
        fields = [control for control in self._controls if _get_type(control) == "password"]
        return len(fields) > 1 or any(field.get("autocomplete") == "new-password" for field in fields)

    @property
    def is_labelled_sign_in(self) -> bool:
        """Whether the form's action or its button names a sign-in."""
        return is_sign_in_url(self.action or "") or (
            self._button is not None and _has_sign_in_label(self._button)
        )

    def get_empty_field_names(self) -> list[str]:
        """Return the names of the text and password inputs that have no value."""
        prefilled = {control.get("name") for control in self._controls if control.get("value")}
        return [name for name in self._get_names(_TEXT_TYPES) if name not in prefilled]

    def build_request(self, values: Mapping[str, str], page_charset: str) -> FormRequest:
        """Return the submission in which `values` replace, or are added to, the form's own values."""
        charset = self._get_charset(page_charset)
        pairs = [(name, value) for name, value in self._iter_default_values(charset) if name not in values]
        encoded = [
            (name, value.encode(charset, "xmlcharrefreplace")) for name, value in [*pairs, *values.items()]
        ]
        method = "POST" if self._get_attribute("method").strip().lower() == "post" else "GET"
        if method == "POST" and self._get_attribute("enctype").strip().lower() == "multipart/form-data":
            request = httpx.Request("POST", "/", files=[(name, (None, value)) for name, value in encoded])
            return FormRequest(method, self.action, request.headers["content-type"], request.read())
        body = urlencode(encoded, encoding=charset, errors="xmlcharrefreplace").encode()
        return FormRequest(method, self.action, "application/x-www-form-urlencoded", body)

    def _get_names(self, types: Collection[str] | None) -> list[str]:
        controls = (control for control in self._controls if types is None or _get_type(control) in types)
        return list(dict.fromkeys(name for control in controls if (name := control.get("name"))))

    def _get_attribute(self, name: str) -> str:
        """Return the form's attribute `name`, unless the button overrides it."""
        override = None if self._button is None else self._button.get(f"form{name}")
        return override or self.element.get(name, "")

    def _get_charset(self, page_charset: str) -> str:
        for label in [*self.element.get("accept-charset", "").replace(",", " ").split(), page_charset]:
            try:
                "".encode(label)
                name = codecs.lookup(label).name
            except LookupError, ValueError:
                continue
            return "utf-8" if name.startswith("utf") else name
        return "utf-8"

    def _iter_default_values(self, charset: str) -> Iterator[tuple[str, str]]:
        for control in self._controls:
            name, control_type = control.get("name", ""), _get_type(control)
            if control_type == "image" and control is self._button:
                yield from ((f"{name}.{axis}".lstrip("."), "0") for axis in "xy")
            elif not name or (control_type in _BUTTON_TYPES and control is not self._button):
                continue
            elif control_type in ("checkbox", "radio"):
                if "checked" in control.attrib:
                    yield name, control.get("value", "on")
            elif control_type == "select":
                yield from ((name, value) for value in _get_selected_values(control))
            elif control_type == "textarea":
                yield name, (control.text or "").removeprefix("\n")
            else:
                yield name, charset if name == "_charset_" else control.get("value", "")


def find_forms(page: Page) -> list[Form]:
    """Return the forms of `page` in document order."""
    controls_by_form: dict[Element, list[Element]] = {}
    forms_by_id: dict[str | None, Element] = {}
    preceding_form = None
    for form in page.tree.iter("form"):
        controls_by_form[form] = []
        forms_by_id.setdefault(form.get("id"), form)
    for element in page.tree.iter("form", *_CONTROL_TAGS):
        if element.tag == "form":
            preceding_form = element
            continue
        owner = next(element.iterancestors("form"), None)
        if "form" in element.attrib:
            owner = forms_by_id.get(element.get("form"))
        elif owner is None and preceding_form is not None and _is_closed_early(preceding_form):
            owner = preceding_form
        # Scripts enable a disabled submit button once the fields are filled in.
        if owner is not None and ("disabled" not in element.attrib or _get_type(element) == "submit"):
            controls_by_form[owner].append(element)
    return [Form(page, form, controls) for form, controls in controls_by_form.items()]


def select_login_form(page: Page, field_names: Collection[str]) -> Form | None:
    """Return the form of `page` that signs in with `field_names`, or None.

    A form without a password input is the first step of a login, and qualifies only if it is labelled as a
    sign-in. Otherwise a newsletter form would receive the user's email address.
    """

    def rank_form(form: Form) -> tuple[object, ...]:
        return (
            bool(form.password_names),
            len(set(field_names).intersection(form.field_names)),
            not form.is_registration,
            form.is_labelled_sign_in,
            -len(set(form.get_empty_field_names()).difference(field_names)),
            not is_site_wide(form.element),
        )

    candidates = [
        form
        for form in find_forms(page)
        if len(form.password_names) == 1
        or set(form.password_names).intersection(field_names) == set(form.password_names) != set()
        or (
            not form.password_names
            and form.is_labelled_sign_in
            and not set(field_names).isdisjoint(form.get_empty_field_names())
        )
    ]
    return max(candidates, key=rank_form, default=None)


def _is_closed_early(form: Element) -> bool:
    """Return whether `form` is misnested in a table, where browsers give it the controls that follow."""
    parent = form.getparent()
    return parent is not None and parent.tag in ("table", "tbody", "tr", "td")


def _get_type(control: Element) -> str:
    if control.tag in ("select", "textarea"):
        return str(control.tag)
    return control.get("type", "").strip().lower() or ("submit" if control.tag == "button" else "text")


def _has_sign_in_label(button: Element) -> bool:
    labels = [button.get("name", ""), button.get("value", ""), *map(str, button.itertext())]
    return has_sign_in_word(" ".join(labels))


def _get_selected_values(select: Element) -> list[str]:
    options = [option for option in select.iter("option") if "disabled" not in option.attrib]
    selected = [option for option in options if "selected" in option.attrib]
    if "multiple" not in select.attrib:
        selected = selected[-1:] or options[:1]
    return [option.get("value", " ".join((option.text or "").split())) for option in selected]
