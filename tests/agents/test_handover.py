"""What a program finds of the briefing and the reasons, seen by a script that stands in for it."""

import json
from pathlib import Path

import pytest
from harness import REPORT, WORK, expect

SHOWS = 'printf "%s\\n" "$@" > flags; cat > given; cp "$HABEAS_BRIEFING" briefing; echo "$HABEAS_BRIEFING" > place\n'


def found(project, name):
    return (project.dir / name).read_text()


def test_the_briefing_is_private_and_gone_after_the_run(project):
    project.job(SHOWS + 'ls -ld "$(dirname "$HABEAS_BRIEFING")" > mode\n' + WORK)
    expect(project.run(), "verified")
    assert "out.md" in found(project, "briefing") and found(project, "mode").startswith("drwx------")
    assert not Path(found(project, "place").strip()).parent.exists()
    assert (found(project, "flags"), found(project, "given")) == ("\n", "")


@pytest.mark.parametrize(
    ("program", "own"), [("claude", "--append-system-prompt"), ("codex", "developer_instructions")]
)
@pytest.mark.parametrize("has_own", [False, True])
def test_a_script_that_gives_its_own_instructions_is_briefed_on_stdin(project, program, own, has_own):
    project.job(SHOWS + WORK + f"# {own}\n" * has_own, f'{REPORT}\nagent = "{program}"')
    project.run()
    assert (own in found(project, "flags"), found(project, "given") == found(project, "briefing")) == (
        not has_own,
        has_own,
    )


def test_the_reasons_follow_the_jobs_own_stdin(project):
    project.write("prompt.md", "Do the job.")
    project.job(SHOWS, f'{REPORT}\nagent = "claude"\nstdin = "prompt.md"\nrepair = 1')
    project.run()
    assert found(project, "given").startswith("Do the job.\n\n") and "out.md does not exist" in found(project, "given")


def test_opencodes_own_settings_are_kept(project):
    own = json.dumps({"instructions": ["own.md"], "mcp": {"own": {"type": "local", "command": ["own"]}}})
    keys = f"{REPORT}\nagent = \"opencode\"\nset = {{ OPENCODE_CONFIG_CONTENT = '{own}' }}"
    project.job('printf %s "$OPENCODE_CONFIG_CONTENT" > config', keys)
    record, config = project.run(), json.loads(found(project, "config"))
    assert (config["instructions"][0], len(config["instructions"]), [*config["mcp"]]) == (
        "own.md",
        2,
        ["own", "habeas"],
    )
    assert config["mcp"]["habeas"]["command"] == [project.program, "mcp", "--run", record["id"]]
