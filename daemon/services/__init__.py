"""What a request or a background job needs done: gather the facts, then ask a rule or the engine."""
