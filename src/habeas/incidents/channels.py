"""Sends habeas's own words through an action of the job file. No approval applies, and nothing is recorded here."""

import os
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from habeas.config.job import Project
from habeas.config.placeholders import fill
from habeas.model.errors import CouldNotCheck, UsageError
from habeas.model.ids import new_id
from habeas.model.sends import Message, Receipt, SendError
from habeas.senders.vetting import units
from habeas.system import clock
from habeas.system.redact import redact
from habeas.system.secrets import Secrets
from habeas.system.surroundings import Place


class Channels:
    """`env` is what a sender's program finds in its environment."""

    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        try:
            secrets = Secrets(project.folder, project.env_file)
        except UsageError:
            # That stops every job, so it is no time to give up on a channel that can do without the file.
            secrets = Secrets(project.folder, os.devnull)
        self.project, self.masker = project, secrets.masker
        self.around = Place(project.folder, project.folder, env, secrets, new_id("alert"))
        project.mask_addresses(self.masker)
        for reference in project.references():
            with suppress(CouldNotCheck):
                self.around.secret(reference)

    def lacks_secret(self, via: str) -> bool:
        try:
            for reference in self.project.actions[via].sender.secrets():
                self.around.secret(reference)
        except CouldNotCheck:
            return True
        return False

    def send(self, via: str, text: str) -> Receipt:
        """Masks the text, fits it to the action and makes one attempt. Raises SendError, masked too."""
        alert, today = new_id("alert"), clock.now(clock.find_zone(self.project.timezone)).date().isoformat()
        sender = fill(self.project.actions[via].sender, {"date": today, "run": alert, "job": "habeas", "task": alert})
        text = fit(self.masker.text(text), sender.longest_text)
        message = Message(id=alert, body=text.encode())
        try:
            if sender.recipients(message):
                message = msgspec.structs.replace(message, subject=fit(text.partition("\n")[0], 120))
            sender.vet(message)
            return redact(sender.send(message, self.around), self.masker)
        except Exception as error:
            known = isinstance(error, SendError | CouldNotCheck)
            raise SendError(self.masker.text(str(error) if known else f"{type(error).__name__}: {error}")) from None


def fit(text: str, longest: int) -> str:
    """Cuts from the middle, since the verdict is at the start and the next step is the last line."""
    if units(text) <= longest:
        return text
    start, _, last = text.rpartition("\n")
    end = f"…\n{last}" if start and units(last) < longest // 2 else "…"
    return text.encode("utf-16-le")[: 2 * (longest - units(end))].decode("utf-16-le", "ignore") + end
