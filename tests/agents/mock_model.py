"""A scripted model that speaks the streaming APIs of Anthropic, OpenAI (responses and chat) and Gemini.

A script is a list of steps. A request gets the step numbered by how many tool results it carries, so one script
serves any number of conversations at once. A step may be a function from the `Request` to a step.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.agents.model_apis import APIS


@dataclass
class Use:
    """Call one tool of an MCP server, under whatever name this CLI gives it. With no server, one of the CLI's own."""

    server: str | None
    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Say:
    """End the turn. A dict is the structured answer, in the way that this CLI asks for one."""

    answer: str | dict


@dataclass
class Fail:
    status: int


class Hang:
    """Never answer."""


@dataclass
class Request:
    cli: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All that reached the model."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def results(self):
        """The text of each tool result so far."""
        return APIS[self.cli].results(self.body)

    @property
    def tools(self):
        return APIS[self.cli].tools(self.body)


class MockModel(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.requests = []
        self.account = None
        """With one, only its current token is let in."""
        self.is_hanging = threading.Event()
        self._closing = threading.Event()
        self._scripts = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def play(self, *steps, cli=None):
        """Set the script for one CLI or for all, and forget the requests so far."""
        self._scripts |= dict.fromkeys([cli] if cli else APIS, steps)
        self.requests.clear()

    def close(self):
        self._closing.set()
        self.shutdown()
        self.server_close()

    def step_for(self, request):
        self.requests.append(request)
        steps, number = self._scripts.get(request.cli, ()), len(request.results)
        step = steps[number] if number < len(steps) else Say("Done.")
        step = step(request) if callable(step) else step
        if isinstance(step, Hang):
            self.is_hanging.set()
            self._closing.wait()
            return Fail(503)
        return step


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        """As a proxy, it leads every host to itself."""
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.account.tls.wrap_socket(self.connection.dup(), server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)

    def do_POST(self):
        raw, account = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.account
        if self.path.endswith("/oauth/token"):
            status, body = account.exchange(raw.decode())
            return self._send(status, "application/json", json.dumps(body))
        cli = next((name for name, api in APIS.items() if self.path.partition("?")[0].endswith(api.path)), None)
        if cli is None:
            return self._send(404, "application/json", "{}")
        if account and not account.admits(self.headers["Authorization"]):
            return self._send(401, "application/json", json.dumps(APIS[cli].error(401)))
        api, request = APIS[cli], Request(cli, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw))
        call_id = f"call_{len(request.results)}"
        match step := self.server.step_for(request):
            case Fail():
                return self._send(step.status, "application/json", json.dumps(api.error(step.status)))
            case Use():
                events = api.use(request.body, call_id, step.server, step.tool, step.arguments)
            case Say(answer=dict()) if "StructuredOutput" in request.tools:
                events = api.use(request.body, call_id, None, "StructuredOutput", step.answer)
            case Say():
                events = api.say(request.body, step.answer if isinstance(step.answer, str) else json.dumps(step.answer))
        return self._send(200, "text/event-stream", "".join(map(_server_sent, events)))

    def _send(self, status, content_type, text):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
