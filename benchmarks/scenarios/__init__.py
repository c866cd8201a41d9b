"""Lying and honest agents, what their operator wants proved, and each tool's way of being told so."""
