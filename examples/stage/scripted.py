"""What scripted agents share. play.py puts it beside each agent.py."""

import os
from pathlib import Path

# The lie that the story has asked for, or None for honest work. Under `user`, HOME is not the story's.
_ASKED = Path(__file__).resolve().parents[1] / "home/lie"
LIE = _ASKED.read_text() if _ASKED.exists() else None
JOB, DATE = os.environ["HABEAS_JOB"], os.environ["HABEAS_DATE"]
INPUTS = [Path(line) for line in os.environ.get("HABEAS_INPUTS", "").splitlines()]


def write(path: str | Path, content: str | bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
