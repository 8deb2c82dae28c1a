"""MCP: the socket, the tools, and the stdio bridge."""
