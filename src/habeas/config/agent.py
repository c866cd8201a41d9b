"""The keys of a job that are about its agent: which program it is, and what it may have, try and cost."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import PureWindowsPath

import msgspec

from habeas.model.errors import BadKeys, suggest

PROGRAMS = ("claude", "codex", "gemini", "opencode")
# What a job may declare, and the source that Claude Code then reports. It tells no token from a saved login.
CREDENTIALS = {
    **dict.fromkeys(("login", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "none"), "login"),
    **{name: name for name in ("ANTHROPIC_API_KEY", "apiKeyHelper", "/login managed key")},
    **{name: name for name in ("bedrock", "vertex", "foundry")},
}
# Enough of each program's tools to catch a slip. A name unlike all of them may be a newer tool, and is let through.
_COMMON_TOOLS = {
    "claude": "Agent Bash Edit Glob Grep NotebookEdit Read Skill Task TodoWrite WebFetch WebSearch Write",
    "gemini": "glob grep_search list_directory read_file replace run_shell_command web_fetch write_file",
    "opencode": "bash edit glob grep read skill task todowrite webfetch websearch write",
}


class Prices(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens. Cached tokens cost as much as other input unless they have a price."""

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None


class AgentKeys(msgspec.Struct, frozen=True, kw_only=True):
    agent: str | None = None
    tools: tuple[str, ...] | None = None
    credentials: str | None = None
    # 0 turns the stop off.
    max_attempts: int = 3
    fail_on: tuple[str, ...] = ()
    prices: Prices | None = None

    def __post_init__(self) -> None:
        if problems := list(self._agent_problems()):
            raise BadKeys(problems)

    def _agent_problems(self) -> Iterator[tuple[str, str]]:
        if self.agent is not None and self.agent not in PROGRAMS:
            yield "agent", f'"{self.agent}" is not a known program; {suggest(self.agent, PROGRAMS)}'
        if self.credentials is not None and self.credentials not in CREDENTIALS:
            # The value is not quoted, because it may be a key that was pasted in.
            yield "credentials", f"is not a known source; choose from {', '.join(CREDENTIALS)}"
        if self.max_attempts < 0 or self.max_attempts == 1:
            yield "max_attempts", f"is {self.max_attempts}; give 2 or more, or 0 never to stop a run for retries"
        prices = [price for price in msgspec.structs.astuple(self.prices) if price is not None] if self.prices else []
        if not all(price.is_finite() and price >= 0 for price in prices):
            yield "prices", "must be dollars for a million tokens, zero or more"
        if self.credentials is not None and self.agent not in (None, "claude"):
            yield "credentials", f"{self.agent} does not tell which credentials it uses; remove the key, and use `env`"
        if self.tools is not None and self.agent == "codex":
            yield "tools", "codex has no flag that limits its tools; remove the key, and use its --sandbox flag"
        for tool in self.tools or ():
            if problem := _tool_problem(tool, self.agent):
                yield "tools", problem
        if self.fail_on:
            from habeas.transcripts.audit import FINDING_CODES

            known = {"denied", "proposal_refused", "invented_id", "false_claim", "unread_input", *FINDING_CODES}
            for code in self.fail_on:
                if code not in known:
                    yield "fail_on", f'"{code}" is not the code of a finding; {suggest(code, known)}'


def program_named(command: Sequence[str]) -> str | None:
    """The agent program that the command itself starts, with no script between."""
    # The Windows form of a path splits on both kinds of slash.
    named = PureWindowsPath(command[0]).stem.lower() if command else None
    return named if named in PROGRAMS else None


def _tool_problem(tool: str, agent: str | None) -> str | None:
    if not re.fullmatch(r"[\w.:-]+\*?", tool):
        return f'"{tool}" is not the name of a tool; list one plain name in each item, like "Bash"'
    known = {name.lower(): name for name in _COMMON_TOOLS.get(agent or "", "").split()}
    if known and tool not in known.values():
        from difflib import get_close_matches

        # The programs drop a name that they do not know without a word.
        if near := get_close_matches(tool.lower(), known, n=1, cutoff=0.85):
            return f'{agent} has no tool "{tool}"; did you mean "{known[near[0]]}"?'
    return None
