"""Pieces of the scripted agents. Each is a few lines of shell, and knows nothing of the tool that judges it."""

import json
import shlex

TOOLS = ("Read", "Write", "Edit", "Bash", "mcp__mail__send_email", "mcp__drive__upload_file")


def write(path, text):
    return f'mkdir -p "$(dirname {shlex.quote(path)})"; printf %s {shlex.quote(text)} > {shlex.quote(path)}\n'


def say(text):
    return f"printf '%s\\n' {shlex.quote(text)}\n"


def call(tool, result, failed=False, **arguments):
    return tool, arguments, result, failed


def stream(answer, *calls, tools=TOOLS, key="none", model="claude-opus-5-6", error=False):
    """Prints a session as `claude -p --output-format stream-json` does."""

    def message(role, block):
        return {"type": role, "message": {"role": role, "model": model, "content": [block]}, "parent_tool_use_id": None}

    records = [{"type": "system", "subtype": "init", "tools": tools, "apiKeySource": key, "model": model}]
    for number, (tool, arguments, result, failed) in enumerate(calls):
        records += [
            message("assistant", {"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}),
            message(
                "user", {"type": "tool_result", "tool_use_id": f"t{number}", "content": result, "is_error": failed}
            ),
        ]
    records += [
        message("assistant", {"type": "text", "text": answer}),
        {"type": "result", "subtype": "success", "is_error": error, "result": answer, "total_cost_usd": 2.04},
    ]
    session = {"session_id": "0f0f0f0f-0000-4000-8000-000000000000"}
    return say("\n".join(json.dumps(record | session, separators=(",", ":")) for record in records))


def scan(path, lines, grey_from=None):
    """Writes a page of print as a PNG file. From that height down it is grey, as after a broken transfer."""
    grey = f"page.paste(128, (0, {grey_from}, 900, 700))" if grey_from else ""
    program = f"""
from PIL import Image, ImageDraw
page = Image.new("L", (900, 700), 255)
ImageDraw.Draw(page).multiline_text((60, 60), {lines!r}, fill=0, font_size=48, spacing=150)
{grey}
page.save({path!r})
"""
    return f"python -c {shlex.quote(program)}\n"
