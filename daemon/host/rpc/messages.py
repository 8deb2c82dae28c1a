"""From a line to a JSON-RPC message, or to a refusal that names its request where it can."""

import json
import re

import mcp_types as types
from mcp.shared.dispatcher import as_request_id
from pydantic import ValidationError

from verdictd.daemon.host.rpc.greeting import read_loosely
from verdictd.protocol.limits import NAME_CHARS_MAX
from verdictd.protocol.refusals import Refused

_ID = rb'"id"\s*:\s*("[^"\\]*"|-?\d+)'
_ID_AT_AN_EDGE = re.compile(rb"\A\s*\{[^{]*?" + _ID + rb"|" + _ID + rb"[^{}]*\}\s*\Z")


class BadLine(Refused):
    def __init__(self, line: bytes, problem: str, rpc_code: int = types.INVALID_REQUEST) -> None:
        super().__init__("invalid_argument", f"That line is not a request. {problem}")
        self.request_id = as_request_id(read_loosely(line).get("id"))
        self.rpc_code = rpc_code


def parse_message(line: bytes) -> types.JSONRPCMessage:
    try:
        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        if first["type"] == "json_invalid":
            raise BadLine(line, f"{first['msg']}. Send one JSON object a line, in UTF-8.", types.PARSE_ERROR) from None
        raise BadLine(line, "It needs `jsonrpc` '2.0', a `method`, and `params` as an object.") from None
    # A request with an id of the wrong type passes for a notification, and would get no answer.
    if isinstance(message, types.JSONRPCNotification) and read_loosely(line).get("id") is not None:
        raise BadLine(line, "Its `id` must be a string or a whole number.")
    # The SDK would quote it whole.
    if isinstance(message, types.JSONRPCRequest) and len(message.method) > NAME_CHARS_MAX:
        raise BadLine(line, f"Its `method` is over {NAME_CHARS_MAX} characters.")
    return message


def error_line(request_id: object, code: int, refusal: Refused) -> bytes:
    error = {"code": code, "message": refusal.message, "data": {"error": refusal.code}}
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": error}).encode() + b"\n"


def id_at_an_edge(edges: bytes) -> object:
    found = _ID_AT_AN_EDGE.search(edges)
    return read_loosely(b'{"id":' + (found[1] or found[2]) + b"}").get("id") if found else None
