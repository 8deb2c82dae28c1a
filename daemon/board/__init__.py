"""The HTTP listener: the board for the person, and MCP for agents that cannot reach the socket."""
