"""An MCP server that habeas runs for a job's agent."""

import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec

from habeas.config.job import Job
from habeas.model.checks import Argv, Surroundings, Text
from habeas.model.errors import BadKeys
from habeas.model.keys import build


class Server(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    command: Argv
    env: tuple[str, ...] = ()
    set: dict[str, str | int] = msgspec.field(default_factory=dict)
    private_files: tuple[Text, ...] = ()
    # Those that the agent may call at once.
    tools: tuple[Text, ...] = ()
    timeout: timedelta = timedelta(seconds=60)

    def __post_init__(self) -> None:
        # Its variables go by the same rules as a job's.
        Job(env=self.env, set=self.set)
        if any("*" in tool for tool in self.tools):
            raise BadKeys([("tools", "takes no pattern, since an upgrade may add a tool that sends; name each one")])

    def secrets(self) -> list[str]:
        return [f"env:{name}" for name in self.env]

    def environment(self, around: Surroundings) -> dict[str, str]:
        """Raises CouldNotCheck for a secret that is missing."""
        from habeas.system.surroundings import basic_environment

        secrets = {name: around.secret(f"env:{name}") for name in self.env}
        return basic_environment() | secrets | self._settings()

    def trusted(self, folder: Path) -> list[Path]:
        """The files that it runs."""
        from habeas.system.programs import programs
        from habeas.system.surroundings import basic_environment

        return list(programs(self.command, folder, basic_environment() | self._settings()))

    def _settings(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.set.items()}


def build_server(name: str, table: Mapping[str, Any]) -> Server:
    """Raises BadKeys."""
    # Agent programs make it part of each tool's name, and of a key in their settings.
    if name == "habeas" or not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
        raise BadKeys([("name", 'must be letters and digits, joined by single - or _, and not "habeas"')])
    if "url" in table:
        raise BadKeys([("url", "is not supported; give a `command` that bridges to it, such as mcp-remote")])
    if "args" in table:
        raise BadKeys([("args", 'belongs in `command`, like command = ["npx", "-y", "PACKAGE"]')])
    return build(Server, table)
