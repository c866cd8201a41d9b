"""Finds secrets, and tells the masker of each one."""

import io
import os
import re
from pathlib import Path

from habeas.model.errors import CouldNotCheck, UsageError
from habeas.system import fleet
from habeas.system.masking import Masker, logins
from habeas.system.places import DEFAULT_ENV_FILE, resolve

_SECRET_NAME = re.compile(
    "KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR(?!I[SZ]))|WEBHOOK|COOKIE|DSN|DATABASE_URL|(^|_)PIN$|_PWD$"
)
# A short word, a port, a host or a mail address. Under a name that says nothing of secrets, honest mail may hold it.
_PLAIN_VALUE = r"[A-Za-z]{1,7}|production|development|\d{1,5}|([\w.+-]+@)?([a-z-]+\.)+[a-z]+"


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name.upper()))


class Secrets:
    """Variables come from habeas's own environment, or else from the env file, since cron's is nearly empty."""

    def __init__(self, folder: Path, env_file: str | None) -> None:
        self._folder = folder
        self.env_file = resolve(folder, env_file or DEFAULT_ENV_FILE)
        self.stored = read_env_file(self.env_file) if env_file or os.path.exists(self.env_file) else {}
        self.masker, self.ledger_address = Masker(), fleet.known_address()
        if self.stored.pop(fleet.ADDRESS, None) and env_file and not (self.ledger_address or fleet.stored_address()):
            raise UsageError(
                f"{fleet.ADDRESS} in {self.env_file} would be ignored, since the ledger is not one project's; "
                f"move it to {DEFAULT_ENV_FILE}"
            )
        for name in (fleet.HOST, fleet.SILENCE):
            self.stored.pop(name, None)
        for password in fleet.split(self.ledger_address)[1] if self.ledger_address else ():
            self._learn(fleet.ADDRESS, password)
        for name, value in self.stored.items():
            self._learn(name, value)
        # An unlisted key can still reach the ledger: expanded into a command line by the shell, or under --observe.
        for name, value in os.environ.items():
            if len(value) >= 8 and looks_secret(name) and not (os.path.isabs(value) and os.path.exists(value)):
                self.masker.add(name, value)

    def variable(self, name: str) -> str | None:
        if name == fleet.ADDRESS:
            return None
        value = os.environ.get(name) or self.stored.get(name, os.environ.get(name))
        if value:
            self._learn(name, value)
        return value

    def _learn(self, name: str, value: str) -> None:
        self.masker.add(name, value, plain=not looks_secret(name) and bool(re.fullmatch(_PLAIN_VALUE, value)))

    def resolve(self, reference: str) -> str:
        """The value of "env:NAME" or "file:PATH". Any other text is itself, a file:// URL too. Raises CouldNotCheck."""
        scheme, _, name = reference.partition(":")
        if scheme == "env":
            if value := self.variable(name):
                return value
            raise CouldNotCheck(f"{name} is not set; export it, or add it to {self.env_file}")
        if scheme == "file" and not name.startswith("//"):
            try:
                value = resolve(self._folder, name).read_text("utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                raise CouldNotCheck(f"the secret in {name} cannot be read: {error}") from None
            self.masker.add(name, value)
            return value
        # A password written into a URL is a secret all the same.
        for secret in logins(reference):
            self.masker.add("password", secret)
        return reference


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"the env_file {path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"the env_file {path} is not UTF-8; save it as UTF-8") from None
    values = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            # The line is not quoted, because it holds a secret.
            statement = binding.original.string
            line = binding.original.line + statement[: -len(statement.lstrip())].count("\n")
            raise UsageError(f"{path}, line {line}: expected NAME=value; close any open quote")
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value
    return values
