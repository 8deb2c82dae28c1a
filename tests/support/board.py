import http.client
import json
from urllib.parse import urlencode, urlsplit

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>"\'{{7*7}}\u202e\x1b[2J'


class Http:
    """Plain requests to a daemon's port, with whatever headers a test chooses."""

    def __init__(self, url, token=None):
        self.host, self.token = urlsplit(url).netloc, token

    def open(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=60)
        defaults = {"connection": "close", "authorization": self.token and f"Bearer {self.token}"}
        if body is not None:
            defaults |= {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        sent = {name: value for name, value in (defaults | headers).items() if value}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, data, sent)
        return connection.getresponse()

    def send(self, path, body=None, **headers):
        with self.open(path, body, **headers) as response:
            return response.status, response.read().decode()

    def call(self, tool, **arguments):
        """A tool's result or its refusal, by MCP over HTTP."""
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return json.loads(json.loads(self.send("/mcp", request)[1])["result"]["content"][0]["text"])


class Board(Http):
    """Speaks to the board as its own page does."""

    def __init__(self, person):
        self.link = person.call("open_board")["link"]
        super().__init__(self.link)

    def post(self, path, body, **headers):
        status, text = self.send(path, body, **{"origin": f"http://{self.host}"} | headers)
        return status, json.loads(text)

    def redeem(self):
        return self.post("/api/enter", {"code": self.link.partition("#enter=")[2]})

    def enter(self):
        self.token = self.redeem()[1]["session"]
        return self

    def view(self, **query):
        status, text = self.send(f"/api/view?{urlencode(query)}")
        assert status == 200, text
        return text


def for_the_person(project, **fields):
    """A reported task that waits in the inbox."""
    project.policy(reviewers=["human"])
    task = project.review(**fields)
    assert task["needs_user"] == "no_reviewer"
    return task["task_id"]
