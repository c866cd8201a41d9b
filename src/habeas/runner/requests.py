"""Answers what is asked from inside a run. It is called on the channel's thread, one request at a time."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

import msgspec

from habeas.ledger import Ledger
from habeas.model.errors import HabeasError
from habeas.runner.draft import Draft
from habeas.runner.setting import Setting
from habeas.verdict import Status

if TYPE_CHECKING:
    from habeas.runner.post import Post


class _Verb(msgspec.Struct):
    verb: Literal["propose", "report", "ask", "log", "hook", "check", "find", "clock"]


class Requests:
    # The run's own, which nothing else uses while the agent works.
    ledger: Ledger

    def __init__(self, setting: Setting, draft: Draft) -> None:
        self.setting, self.draft = setting, draft
        self.reported: Status | None = None
        self.post: Post | None = None
        # Most runs have no action, and never load the gate.
        if setting.outlets:
            self.open_post()

    def __call__(self, request: bytes) -> bytes:
        """Takes and gives what `habeas.model.wire` describes."""
        header, _, contents = request.partition(b"\n")
        try:
            verb = import_module(f"habeas.runner.verbs.{msgspec.json.decode(header, type=_Verb).verb}")
            reply: bytes = verb.answer(self, header, contents)
            return b"0" + reply
        except msgspec.DecodeError as error:
            return b"2" + f"the request cannot be read ({error}); its texts must be UTF-8".encode()
        except HabeasError as error:
            return f"{error.exit_status}{self.setting.masker.text(str(error))}".encode()

    def open_post(self) -> "Post":
        from habeas.runner.post import Post

        self.post = self.post or Post(self.setting, self.draft.record)
        return self.post
