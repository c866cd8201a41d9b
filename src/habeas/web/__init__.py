"""The page where a person approves, answers and spot-checks. It is rendered on the server, and has no rules."""
