"""Usage records shaped like the agent CLIs' own."""


def reply(message_id, output, session="s1", **more):
    usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 3}
    message = {"id": message_id, "model": "opus", "usage": usage}
    return {"type": "assistant", "sessionId": session, "message": message, **more}


def step(step_id, session="ses_1"):
    tokens = {"input": 10, "output": 4, "reasoning": 1, "cache": {"read": 3, "write": 2}}
    return {"sessionID": session, "part": {"id": step_id, "type": "step-finish", "tokens": tokens, "cost": 0.25}}


def turn(input_tokens):
    usage = {"input_tokens": input_tokens, "cached_input_tokens": 3, "output_tokens": 5}
    return {"type": "turn.completed", "usage": usage}


RESULT = {
    "type": "result",
    "total_cost_usd": 0.5,
    "usage": {"input_tokens": 1},
    "modelUsage": {"opus": {"inputTokens": 10, "outputTokens": 5}, "haiku": {"cacheCreationInputTokens": 2}},
}
ROLLOUT = [
    {"type": "turn_context", "payload": {"model": "gpt"}},
    {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": turn(13)["usage"]}}},
    {"type": "event_msg", "payload": {"type": "token_count", "info": None}},
]
GEMINI_TOKENS = {"prompt": 13, "cached": 3, "candidates": 4, "thoughts": 1, "total": 18}
GEMINI = {"stats": {"models": {"pro": {"tokens": GEMINI_TOKENS}}}}
