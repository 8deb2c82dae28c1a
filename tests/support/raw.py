import json
import socket
import subprocess

from verdictd.daemon.host.home import VERDICTD

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}


def line(request_id, method, params=None):
    message = {"jsonrpc": "2.0", "method": method, "params": params or {}}
    return json.dumps(message if request_id is None else message | {"id": request_id}).encode() + b"\n"


def tool_line(request_id, tool, key=None, **arguments):
    meta = {"_meta": {"verdictd/key": key}} if key else {}
    return line(request_id, "tools/call", {"name": tool, "arguments": arguments, **meta})


def body(reply):
    return json.loads(reply["result"]["content"][0]["text"])


class Lines:
    """A client that speaks the handshake era byte by byte."""

    def send(self, data):
        self.writer.write(data)
        self.writer.flush()

    def read(self):
        return json.loads(self.reader.readline())

    def exchange(self, data):
        self.send(data)
        return self.read()

    def shake_hands(self):
        reply = self.exchange(line(0, "initialize", INITIALIZE))
        self.send(line(None, "notifications/initialized"))
        return reply

    def call(self, tool, key=None, **arguments):
        return body(self.exchange(tool_line(1, tool, key, **arguments)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class RawSocket(Lines):
    def __init__(self, daemon, **hello):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(daemon.home.socket))
        self.reader, self.writer = self.socket.makefile("rb"), self.socket.makefile("wb")
        if hello:
            self.send(line(None, "verdictd/hello", hello))
        self.greeting = self.shake_hands()

    def close(self):
        for each in (self.reader, self.writer, self.socket):
            each.close()


class RawBridge(Lines):
    def __init__(self, daemon, cwd=None, **env):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*VERDICTD, "connect"], env=daemon.env | env, cwd=cwd, stdin=pipe, stdout=pipe)
        self.reader, self.writer = self.process.stdout, self.process.stdin

    def close(self):
        self.process.kill()
        self.process.communicate()
