"""JSON-RPC on a socket, for the daemon's server and for a reviewer's tool."""
