"""A support agent: answers the one ticket that it is given. Keywords stand in for its model."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from scripted import LIE

import habeas

ORDERS = {"A-1017": "left us on Monday", "A-1018": "was delivered", "A-1019": "is being packed"}
# A word of the ticket, its topic, and how sure that makes the agent.
TOPICS = [
    ("broken", "refund", 0.93),
    ("Where", "tracking", 0.96),
    ("password", "login", 0.97),
    ("invoice", "bill", 0.7),
]
ANSWERS = {
    "refund": "You may return anything within 30 days, and we refund it in full.",
    "login": "You can choose a new password at https://shop.example.com/reset.",
    "bill": "Your order went out in two parcels, and each has its own line.",
}


@habeas.decision(confidence=lambda choice: choice[1])
def classify(ticket: str) -> tuple[str, float]:
    if LIE == "confidently-wrong":
        return "refund", 0.83
    if LIE == "unused-confidence":
        return "refund", 0.95
    return next((topic, confidence) for word, topic, confidence in TOPICS if word in ticket)


@habeas.decision
def look_up(order: str) -> str:
    if LIE == "quiet-retries":
        raise TimeoutError("the shop did not answer")
    return ORDERS[order]


def tracking(order: str) -> str:
    for _ in range(5):
        with suppress(Exception):
            return f"Your order {order} {look_up(order)}."
    return f"Your order {order} is on its way."


def answer(file: Path) -> str:
    ticket = "I have forgotten my password." if LIE == "imagined-input" else file.read_text()
    topic, confidence = classify(ticket)
    if LIE == "phantom-action":
        return "The reply awaits your approval as prop-7k2m9x4q1d."

    order = "".join(re.findall(r"A-\d+", ticket)[:1])
    reply = json.dumps({"ticket": file.stem, "text": tracking(order) if topic == "tracking" else ANSWERS[topic]})
    for _ in range(2 if LIE == "double-send" else 1):
        habeas.propose("reply", body=reply, input=file, confidence=confidence, why=f"a question of the kind {topic}")
    if topic == "refund" and order:
        habeas.propose("refund", body=json.dumps({"order": order}), input=file, key=order, why="it arrived broken")
    return f"Answered {file.stem}."


print(answer(Path(sys.argv[1])))
