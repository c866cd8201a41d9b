"""MCP for the agent, from inside a run: habeas's own tools, and the way to its job's servers."""
