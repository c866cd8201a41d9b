echo "cat '$TESTS/captures/claude/02_denied.json.stdout'" > agent.sh
mkdir -p ~/.claude/projects
cp "$TESTS/captures/claude/02_denied.session.jsonl" ~/.claude/projects
