"""A scripted model server on the loopback interface, with the wire formats of OpenAI, Anthropic and Google.

    with ModelServer(extract=find_records(r"(?P<plan>\\w+) costs (?P<price>\\$\\d+)")) as server:
        server.patch_environment(monkeypatch)  # or env={**os.environ, **server.env}
        spec = {..., "model": server.model}    # priced; MODEL_NAMES names one for each provider
        ...
        assert len(server.get_calls("extract")) == 1

A script is a function of the ModelCall. It runs on the request's own thread, so it may wait on an Event.
Scripts can be replaced at any time: `server.judge = ...`.

    Script   Input                                   Return value
    rate     call.links (each with .url and .text)   a score for each link (None omits it), or one for all
    extract  call.text, call.lines                   dicts, or for a text objective strings from the page
    judge    call.evidence (dicts with data, url)    a bool, or (bool, reason)
    scope    call.goal                               whether the goal accepts all records of a kind

The server adds the matching line numbers and citations. Any script may instead return a RawReply or
an HttpErrorReply. A positive verdict that cites only some of the evidence causes a second call with
only that.
"""

import json
import re
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

MODEL_NAMES = {
    "openai": "openai:gpt-4o-mini",
    "anthropic": "anthropic:claude-haiku-4-5",
    "google": "google:gemini-3.5-flash-lite",
    "ollama": "ollama:qwen3",
    "openai-compatible": "openai-compatible:scripted",
}
API_KEY = "scripted-secret-key"
_TASKS_BY_INSTRUCTION_TEXT = {
    "Rate links for": "rate",
    '{"records":[]}': "extract",
    "Decide whether the facts": "judge",
    "Does the goal take every record": "scope",
}


@dataclass
class RawReply:
    """A reply sent verbatim, or as JSON if `text` is a dict. `finish_reason` is stop, length or refusal."""

    text: str | dict | None
    finish_reason: str = "stop"


@dataclass
class HttpErrorReply:
    """An error response, sent in the provider's own format."""

    status: int
    message: str = "Scripted failure"
    code: str | None = None
    """The provider's own name for the error, such as `insufficient_quota`."""
    headers: dict = field(default_factory=dict)


class PromptLink(NamedTuple):
    url: str
    text: str


@dataclass
class ModelCall:
    """One request that the server received. `instructions` is the system message, `prompt` the user's."""

    wire_format: str
    headers: dict
    body: dict
    instructions: str
    prompt: str
    max_tokens: int
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def task(self):
        return next(task for text, task in _TASKS_BY_INSTRUCTION_TEXT.items() if text in self.instructions)

    @property
    def goal(self):
        return re.search(r"^Goal: (.*)", self.instructions, re.MULTILINE)[1]

    @property
    def lines(self):
        return [text.removeprefix("# ") for _, text in self._iter_numbered_lines()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def links(self):
        rows = ((origin, *f"{text}|".split("|")[:2]) for origin, text in self._iter_numbered_lines())
        return [PromptLink(origin + path, text) for origin, path, text in rows]

    @property
    def evidence(self):
        return [{"data": json.loads(text), "url": url} for url, text in self._iter_numbered_lines()]

    def _iter_numbered_lines(self):
        """Yield the URL from the last "On" or "From" line, and the text, of each numbered line."""
        source = ""
        for line in self.prompt.split("\n"):
            if match := re.match(r"\d+\|(.*)", line):
                yield source, match[1]
            else:
                source = line.partition(" ")[2]


def find_records(pattern):
    """Return an `extract` script that makes a record from the named groups of each match of `pattern`."""
    return lambda call: [match.groupdict() for match in re.finditer(pattern, call.text)]


def find_passages(word):
    """Return an `extract` script for a text objective that selects the lines containing `word`."""
    return lambda call: [line for line in call.lines if word in line]


def rate_by_keyword(scores, default_score=0):
    """Return a `rate` script that gives each link the score of the first key in its URL or text."""
    return lambda call: [
        next((score for word, score in scores.items() if word in f"{link.url} {link.text}"), default_score)
        for link in call.links
    ]


class ModelServer(ExitStack):
    """The server, which runs from construction until its context exits."""

    model = MODEL_NAMES["openai"]

    def __init__(self, rate=None, extract=None, judge=None, output_limit=None, scope=None):
        super().__init__()
        self.rate = rate or (lambda call: 80)
        self.extract = extract or (lambda call: [])
        self.judge = judge or (lambda call: False)
        self.scope = scope or (lambda call: True)
        self.output_limit = output_limit
        """The model's output limit in tokens. Replies are cut off at this or the request's lower limit."""
        self.calls = []
        self.max_concurrent_calls = self._concurrent_calls = 0
        self._lock = threading.Lock()
        self._server = self.enter_context(_ModelHttpServer(("127.0.0.1", 0), _ModelRequestHandler))
        self.callback(self._server.shutdown)
        self._server.model_server = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def env(self):
        """The environment variables that direct every provider to this server."""
        openai_style_providers = ("OPENAI", "OLLAMA", "OPENAI_COMPATIBLE")
        return {
            **{f"{name}_API_KEY": API_KEY for name in (*openai_style_providers, "ANTHROPIC", "GOOGLE")},
            **{f"{name}_BASE_URL": f"{self.origin}/v1" for name in openai_style_providers},
            **{f"{name}_BASE_URL": self.origin for name in ("ANTHROPIC", "GOOGLE_GEMINI")},
        }

    def patch_environment(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def get_calls(self, task):
        return [call for call in list(self.calls) if call.task == task]

    @property
    def billed_tokens(self):
        """The input and output tokens of all calls."""
        return sum(call.input_tokens + call.output_tokens for call in list(self.calls))

    def handle_call(self, call):
        """Record `call`, run its script, and return a RawReply or an HttpErrorReply."""
        with self._lock:
            self.calls.append(call)
            self._concurrent_calls += 1
            self.max_concurrent_calls = max(self.max_concurrent_calls, self._concurrent_calls)
        try:
            result = getattr(self, call.task)(call)
        finally:
            with self._lock:
                self._concurrent_calls -= 1
        if isinstance(result, HttpErrorReply):
            return result
        if not isinstance(result, RawReply):
            result = RawReply(_REPLY_BUILDERS[call.task](call, result))
        return self._truncate_and_bill(call, result)

    def _truncate_and_bill(self, call, reply):
        """Set the token counts of `call`, and return `reply` serialized and cut to the output limit."""
        text = json.dumps(reply.text, separators=(",", ":")) if isinstance(reply.text, dict) else reply.text
        limit = min(call.max_tokens, self.output_limit or call.max_tokens)
        call.input_tokens = 8 + len((call.instructions + call.prompt).encode()) // 4
        call.output_tokens = min(limit, 1 + len(text or "") // 3)
        return (
            RawReply(text[: limit * 3], "length")
            if len(text or "") > limit * 3
            else RawReply(text, reply.finish_reason)
        )


def _get_leaf_values(data):
    if isinstance(data, dict | list):
        children = data.values() if isinstance(data, dict) else data
        return [value for child in children for value in _get_leaf_values(child)]
    return [] if data is None or isinstance(data, bool) else [str(data)]


def _build_rating_reply(call, scores):
    scores = scores if isinstance(scores, list) else [scores] * len(call.links)
    return {str(number): score for number, score in enumerate(scores, 1) if score is not None}


def _build_extraction_reply(call, records):
    """Cite the first unclaimed line with most of a record's values, and the nearest lines for the rest."""
    lines, reply_records, claimed = dict(enumerate(call.lines, 1)), [], []
    for record in records:
        values = record.splitlines() if isinstance(record, str) else _get_leaf_values(record)
        matches_by_value = [
            [number for number, line in lines.items() if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", line)]
            for value in values
        ]
        matches_by_value = [numbers for numbers in matches_by_value if numbers] or [[1]]
        anchor_number = max(
            min(matches_by_value, key=len),
            key=lambda number: (
                (record, number) not in claimed,
                sum(1 for numbers in matches_by_value if number in numbers),
                -number,
            ),
        )
        claimed.append((record, anchor_number))
        cited = sorted(
            {
                min(numbers, key=lambda number: (abs(number - anchor_number), -number))
                for numbers in matches_by_value
            }
        )
        reply_records.append(
            {"lines": cited, **({"score": 90} if isinstance(record, str) else {"data": record})}
        )
    return {"records": reply_records}


def _build_judge_reply(call, verdict):
    met, reason = verdict if isinstance(verdict, tuple) else (verdict, "Scripted verdict.")
    values_by_item = [_get_leaf_values(item["data"]) for item in call.evidence] if met else []
    citations = [
        {"line": number, "value": " ".join(values[0].split()[:4])}
        for number, values in enumerate(values_by_item, 1)
        if values
    ]
    return {"reason": reason, "cite": citations, "met": bool(met)}


_REPLY_BUILDERS = {
    "rate": _build_rating_reply,
    "extract": _build_extraction_reply,
    "judge": _build_judge_reply,
    "scope": lambda call, accepts_all: {"every": accepts_all},
}


def _get_content_text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _join_messages(role, messages):
    return "\n".join(_get_content_text(message["content"]) for message in messages if message["role"] == role)


class _OpenAIFormat:
    name = "openai"

    def parse_request(self, body):
        system, user = (_join_messages(role, body["messages"]) for role in ("system", "user"))
        return system, user, body.get("max_completion_tokens") or body["max_tokens"]

    def build_response(self, call, reply):
        is_refusal = reply.finish_reason == "refusal"
        message = {
            "role": "assistant",
            "content": reply.text,
            "refusal": "I cannot help." if is_refusal else None,
        }
        usage = {"prompt_tokens": call.input_tokens, "completion_tokens": call.output_tokens}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": call.body["model"],
            "choices": [
                {
                    "index": 0,
                    "message": message,
                    "finish_reason": "stop" if is_refusal else reply.finish_reason,
                }
            ],
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }

    def build_error(self, error):
        return {"error": {"message": error.message, "type": error.code, "param": None, "code": error.code}}


class _AnthropicFormat:
    name = "anthropic"

    def parse_request(self, body):
        return _get_content_text(body["system"]), _join_messages("user", body["messages"]), body["max_tokens"]

    def build_response(self, call, reply):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": call.body["model"],
            "content": [{"type": "text", "text": reply.text}] if reply.text else [],
            "stop_reason": {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[
                reply.finish_reason
            ],
            "stop_sequence": None,
            "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens},
        }

    def build_error(self, error):
        error_types = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit"}
        error_type = error.code or f"{error_types.get(error.status, 'api')}_error"
        return {"type": "error", "error": {"type": error_type, "message": error.message}}


class _GoogleFormat:
    name = "google"

    def parse_request(self, body):
        system, user = (
            _get_content_text(body["systemInstruction"]["parts"]),
            _get_content_text(body["contents"][0]["parts"]),
        )
        return system, user, body["generationConfig"]["maxOutputTokens"]

    def build_response(self, call, reply):
        content = {"role": "model", **({"parts": [{"text": reply.text}]} if reply.text else {})}
        finish_reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[reply.finish_reason]
        usage = {"promptTokenCount": call.input_tokens, "candidatesTokenCount": call.output_tokens}
        return {
            "candidates": [{"content": content, "finishReason": finish_reason, "index": 0}],
            "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())},
            "modelVersion": "gemini-3.5-flash-lite",
        }

    def build_error(self, error):
        error_types = {
            400: "INVALID_ARGUMENT",
            403: "PERMISSION_DENIED",
            401: "UNAUTHENTICATED",
            404: "NOT_FOUND",
            429: "RESOURCE_EXHAUSTED",
        }
        status = error_types.get(error.status, "UNKNOWN")
        reason = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": error.code}
        details = [reason] if error.code else []
        return {
            "error": {"code": error.status, "message": error.message, "status": status, "details": details}
        }


def _select_wire_format(path):
    if "generateContent" in path:
        return _GoogleFormat()
    return _AnthropicFormat() if "/messages" in path else _OpenAIFormat()


class _ModelHttpServer(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _ModelRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A killed worker drops its connections. Other exceptions from a script are still printed.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire_format = _select_wire_format(self.path)
        instructions, prompt, max_tokens = wire_format.parse_request(body)
        call = ModelCall(
            wire_format=wire_format.name,
            headers={name.lower(): value for name, value in self.headers.items()},
            body=body,
            instructions=instructions,
            prompt=prompt,
            max_tokens=max_tokens,
        )
        result = self.server.model_server.handle_call(call)
        if isinstance(result, HttpErrorReply):
            self._send_json(result.status, wire_format.build_error(result), result.headers)
        else:
            self._send_json(200, wire_format.build_response(call, result), headers={})

    def _send_json(self, status, document, headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        all_headers = {"Content-Type": "application/json", "Content-Length": len(body), **headers}
        for name, value in all_headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
