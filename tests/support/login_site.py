"""A site behind a sign-in form, with a CSRF token and one session for each user."""

import threading
import uuid
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, quote

from tests.support.site import MockResponse, MockSite, make_page, make_redirect

PASSWORD = "correct horse & bättery"
SIGN_OUT_LINK = ("/leave", "Log out")


class LoginSite(MockSite):
    """Serves `/`, which links to `page_count` invoices and to `extra_links`, to a signed-in client.

    `denial` is the response to any other client: `redirect`, `form`, `public`, 401 or 403. A session expires
    after `session_request_limit` requests. `/admin/...` is denied even with a session.
    """

    def __init__(
        self, page_count=6, denial="redirect", session_request_limit=None, extra_links=(), **options
    ):
        super().__init__(
            {"*": self._route_request, "/robots.txt": "User-agent: *\nDisallow: /login"}, **options
        )
        self.page_count = page_count
        self.denial = denial
        self.session_request_limit = session_request_limit
        self.extra_links = list(extra_links)
        self.navigation = [SIGN_OUT_LINK]
        self.password = PASSWORD
        self.form_action = "/login"
        self.submission_override = None
        """A response to every submission of the form."""
        self.refusal = None
        """The response to a wrong password. By default, the form."""
        self.session_ids = []
        self._session_id = None
        self._session_request_count = 0
        self._lock = threading.Lock()

    @property
    def submission_count(self):
        return sum(request.method == "POST" for request in list(self.log))

    @property
    def expected_titles(self):
        return sorted(["Account", *(f"Invoice {index}" for index in range(self.page_count))])

    def make_spec(self, **fetch):
        login = {"url": self.make_url("/login"), "fields": {"user": "ada", "password": {"secret": "SHOP"}}}
        return {"seeds": [self.make_url()], "fetch": {"login": login, **fetch}}

    def set_secret(self, monkeypatch, password=PASSWORD):
        monkeypatch.setenv("TRAILHOUND_SECRET_SHOP", password)
        monkeypatch.setenv("TRAILHOUND_SECRET_SHOP_ORIGINS", self.origin)

    def expire_session(self):
        self._session_id = None

    def _route_request(self, request):
        cookie = SimpleCookie(request.headers.get("cookie", "")).get("sid")
        session_id, path = cookie and cookie.value, request.path.partition("?")[0]
        with self._lock:
            if path == "/login":
                return (
                    self._submit_form(request, session_id) if request.method == "POST" else self._make_form()
                )
            is_exhausted = self._session_request_count == self.session_request_limit
            if not session_id or session_id != self._session_id or is_exhausted or path.startswith("/admin"):
                return self._deny_request(path)
            self._session_request_count += 1
            if path == "/leave":
                self.expire_session()
        if path == "/":
            invoices = [f"/invoices/{index}" for index in range(self.page_count)]
            return make_page("Account", *self.navigation, *self.extra_links, *invoices)
        number = path.rpartition("/")[2]
        body = f"<p>Total of order {number}. Debug: {session_id} {quote(self.password)}</p>"
        return make_page(f"Invoice {number}", *self.navigation, body=body)

    def _deny_request(self, path):
        if self.denial == "form":
            return self._make_form()
        if self.denial == "public":
            return make_page("Members see more", ("/login", "Log in"))
        response = make_redirect(f"/login?next={path}") if self.denial == "redirect" else None
        response = response or MockResponse("Denied", status=self.denial)
        response.headers["Set-Cookie"] = "sid=anonymous; Path=/"
        return response

    def _make_form(self):
        token = uuid.uuid4().hex
        forms = f"""<form action="/search"><input name="user"></form>
            <form method="post" action="{self.form_action}"><input type="hidden" name="csrf" value="{token}">
            <input name="user"><input type="password" name="password">
            <button name="go" value="1">Enter</button></form>"""
        return MockResponse(make_page("Shop", body=forms), headers={"Set-Cookie": f"sid={token}; Path=/"})

    def _submit_form(self, request, session_id):
        if self.submission_override:
            return self.submission_override
        values = dict(parse_qsl(request.body.decode()))
        if values != {"csrf": session_id, "user": "ada", "password": self.password, "go": "1"}:
            return self.refusal or self._make_form()
        self._session_id, self._session_request_count = f"1{uuid.uuid4().hex}", 0
        self.session_ids.append(self._session_id)
        headers = {"Location": "/", "Set-Cookie": f"sid={self._session_id}; Path=/; HttpOnly"}
        return MockResponse(status=303, headers=headers)
