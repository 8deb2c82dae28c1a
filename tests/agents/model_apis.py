"""The four wire formats, each named for the CLI that speaks it. Every reply costs the same tokens."""

import json
from http import HTTPStatus

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 30, 20
"""`INPUT_TOKENS` leaves out the cached ones."""
TOKENS_PER_REPLY = INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class Claude:
    path = "/v1/messages"

    def tools(self, body):
        return [tool["name"] for tool in body.get("tools", [])]

    def results(self, body):
        blocks = [block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"]]
        return [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]

    def error(self, status):
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": HTTPStatus(status).phrase}}

    def use(self, body, call_id, server, tool, arguments):
        block = {"type": "tool_use", "id": call_id, "name": f"mcp__{server}__{tool}" if server else tool, "input": {}}
        return self._reply(body, block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use")

    def say(self, body, text):
        return self._reply(body, {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def _reply(self, body, block, delta, stop_reason):
        usage = {"input_tokens": INPUT_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 1}
        message = {"id": f"msg_{len(body['messages'])}", "type": "message", "role": "assistant", "content": []}
        return [
            {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
            {"type": "message_stop"},
        ]


class Codex:
    path = "/v1/responses"

    def tools(self, body):
        listed = body.get("tools", []) + [tool for item in body["input"] for tool in item.get("tools", [])]
        return [tool.get("name", tool["type"]) for each in listed for tool in each.get("tools", [each])]

    def results(self, body):
        return [_text(item["output"]) for item in body["input"] if item.get("type", "").endswith("call_output")]

    def error(self, status):
        return {"error": {"message": HTTPStatus(status).phrase, "type": "error"}}

    def use(self, body, call_id, server, tool, arguments):
        if "exec" in self.tools(body):  # By default, Codex has the model call its tools from JavaScript.
            call = f"await tools.{f'mcp__{server}__' if server else ''}{tool}({json.dumps(arguments)})"
            code = f"const result = {call}; for (const part of result.content ?? [result]) text(part.text ?? part)"
            return self._reply({"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": code})
        item = {"type": "function_call", "call_id": call_id, "name": tool, "arguments": json.dumps(arguments)}
        return self._reply(item | ({"namespace": f"mcp__{server}"} if server else {}))

    def say(self, body, text):
        return self._reply({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})

    def _reply(self, item):
        usage = {
            "input_tokens": INPUT_TOKENS + CACHED_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": TOKENS_PER_REPLY,
        }
        return [
            {"type": "response.created", "response": {"id": "response"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "response", "usage": usage}},
        ]


class Gemini:
    path = ":streamGenerateContent"

    def tools(self, body):
        return [each["name"] for tool in body.get("tools", []) for each in tool.get("functionDeclarations", [])]

    def results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"] if "functionResponse" in part]
        return ["\n".join(map(str, part["functionResponse"]["response"].values())) for part in parts]

    def error(self, status):
        return {"error": {"code": status, "message": HTTPStatus(status).phrase, "status": HTTPStatus(status).name}}

    def use(self, body, call_id, server, tool, arguments):
        return self._reply({"functionCall": {"name": f"mcp_{server}_{tool}" if server else tool, "args": arguments}})

    def say(self, body, text):
        return self._reply({"text": text})

    def _reply(self, part):
        usage = {
            "promptTokenCount": INPUT_TOKENS + CACHED_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": TOKENS_PER_REPLY,
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage}]


class OpenCode:
    path = "/v1/chat/completions"
    error = Codex.error

    def tools(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", [])]

    def results(self, body):
        return [_text(message["content"]) for message in body["messages"] if message["role"] == "tool"]

    def use(self, body, call_id, server, tool, arguments):
        function = {"name": f"{server}_{tool}" if server else tool, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        return self._reply({"tool_calls": [call]}, "tool_calls")

    def say(self, body, text):
        return self._reply({"content": text}, "stop")

    def _reply(self, delta, finish_reason):
        usage = {
            "prompt_tokens": INPUT_TOKENS + CACHED_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": TOKENS_PER_REPLY,
        }
        return [
            {"id": "chat", "choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
            {"id": "chat", "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": usage},
        ]


APIS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": OpenCode()}
