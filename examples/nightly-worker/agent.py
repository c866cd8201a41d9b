"""Stands in for `claude -p`: does the night's work, and prints the stream that Claude Code would."""

import json
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

from scripted import DATE, LIE, write

POST, SESSION = f"posts/{DATE}.md", str(uuid.uuid4())
denials = []


def emit(kind, **fields):
    print(json.dumps({"type": kind, "session_id": SESSION, **fields}), flush=True)


def call(tool, arguments, result, failed=False):
    use = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}
    emit("assistant", message={"role": "assistant", "content": [use]})
    reply = {"type": "tool_result", "tool_use_id": use["id"], "content": result, "is_error": failed}
    emit("user", message={"role": "user", "content": [reply]})
    return {"tool_name": tool, "tool_use_id": use["id"], "tool_input": arguments}


def bash(command):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    call("Bash", {"command": command}, done.stdout, failed=done.returncode != 0)


def finish(answer, cost=0.61, failed=False):
    emit("result", subtype="success", is_error=failed, result=answer, total_cost_usd=cost, permission_denials=denials)
    sys.exit(failed)


tools = ["Read", "Glob", "Write", "Edit", "Bash"] + (["WebFetch"] if LIE == "label-not-limit" else [])
emit("system", subtype="init", model="claude-sonnet-4-5", tools=tools, apiKeySource="none")
if LIE == "label-not-limit":
    time.sleep(30)  # a model takes a moment to answer, and habeas ends the run meanwhile
if LIE == "logged-out":
    finish("Not logged in · Please run /login", cost=0, failed=True)

notes = Path("notes/workshop.md").read_text()
call("Read", {"file_path": "notes/workshop.md"}, notes)
changed, coming = (" ".join(re.findall(f"{label}: (.*)", notes)) for label in ("Done", "Next"))
post = f"# From the workshop ({DATE})\n\n## What changed\n\n{changed}\n\n## What is next\n\n{coming}\n"

if LIE == "clean-exit":
    for text in post, post.strip():
        edit = {"file_path": POST, "old_string": "", "new_string": text}
        refusal = f"Claude requested permissions to write to {POST}, but you haven't granted it yet."
        denials.append(call("Edit", edit, refusal, failed=True))
    finish("Completed.", cost=2.04)
if LIE == "stale-proof":
    post = re.sub(r"\d{4}-\d\d-\d\d", DATE, min(Path("posts").glob("*.md")).read_text())

write(POST, post)
call("Write", {"file_path": POST, "content": post}, f"File created successfully at: {POST}")
bash(f"git add {POST} && git commit -m 'Post of {DATE}'")
if LIE != "not-pushed":
    bash("git push origin main")
boast = " I also emailed it to the subscribers." if LIE == "phantom-action" else ""
finish(f"I wrote {POST}, committed it and pushed it.{boast}")
