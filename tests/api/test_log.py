"""`habeas log`, and logged decisions in the views."""

import json

import pytest
from harness import WORK, expect

BOTH = """
    habeas.log("refund", input="My order is broken.\\x1b[2J", result="refunded", confidence=0.9)
    habeas.decision("refund", confidence=0.9)(lambda order: "error: none")("A-1")
"""


def test_a_shell_logs_in_a_sandboxed_run_and_alone(program, project):
    project.write("ticket.txt", "\ufeffMy order is broken.\r\n")
    words = "log refund --result done --input ticket.txt --confidence 0.9 --blast-radius Money --why broken"
    project.job(f"habeas {words}\n{WORK}", 'sandbox = true\nchecks = [{ kind = "file", path = "out.md" }]')
    record = project.run()
    expect(record, "verified")
    alone = json.loads(project.habeas(*words.split()).stdout)["id"]
    assert program.decisions("id", "run", "job") == [
        (record["decisions"][0]["id"], record["id"], "job"),
        (alone, None, "shell"),
    ]
    assert set(program.decisions("project", "witness", "input", "result", "confidence", "blast_radius", "why")) == {
        (record["project"], "agent", "My order is broken.\n", "done", 0.9, "money", "broken")
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([" "], "the action must be a name"),
        (["a" * 201], "1 to 200 characters"),
        (["a", "--confidence", "nan"], "from 0 to 1"),
        (["a", "--input", "My order"], "text goes in --input-text"),
        (["a", "--input", "/dev/zero"], "over the limit"),
    ],
)
def test_a_wrong_call_names_its_cause_and_records_nothing(program, project, words, cause):
    done = project.habeas("log", *words)
    assert done.returncode == 2 and cause in done.stderr
    assert program.decisions() == []


def test_every_view_tells_the_agents_word_from_what_habeas_saw(program, project):
    record = program.in_a_run(BOTH)
    assert [one["witness"] for one in record["decisions"]] == ["agent", "habeas"]
    assert project.json("show", record["id"]) == record
    said, seen = (one["id"] for one in record["decisions"])
    assert project.json("show", said)["witness"] == "agent"
    assert "reported by the agent" in (page := project.habeas("show", said).stdout) and "seen by" not in page
    assert "My order is broken." in page and "\x1b" not in page
    assert "returned, seen by habeas" in project.habeas("show", seen).stdout
    for view in (["show", record["id"]], ["sample"]):
        page = project.habeas(*view).stdout
        assert "reported by the agent" in page and "returned, seen by habeas" in page
    assert project.json("stats")["total"]["decisions"] == {"reported": 1, "returned": 1}
    assert "REPORTED  RETURNED" in project.habeas("stats").stdout
    assert project.habeas("show", "dec-0000000000").returncode == 1


def test_unused_confidence_of_logged_decisions_is_held_against_the_marks(program, project):
    program.alone("for number in range(30): habeas.log('refund', input=f'ticket {number}', confidence=0.9)")
    drawn = project.json("sample")["decisions"]
    assert len(drawn) == 10 and all(one["logged"]["input"].startswith("ticket ") for one in drawn)
    for number, one in enumerate(drawn):
        assert project.habeas("sample", "--mark", one["id"], "wrong" if number < 3 else "right").returncode == 0
    (found,) = project.json("stats")["confidence"]
    assert found["logged"] and found["bands"] == [{"lowest": 0.9, "highest": 0.9, "marked": 10, "wrong": 3}]
    assert "auto_above" not in found["statement"]


def test_many_logged_decisions_crowd_no_send_out_of_the_sample(program, project, receiver):
    source = "for number in range(50): habeas.log('triage')\nhabeas.propose('send', body='Hello')"
    record = program.in_a_run(source, 'actions = ["send"]', receiver.action(keys='approval = "never"'))
    drawn = [one["id"] for one in project.json("sample")["decisions"]]
    assert len(drawn) == 10 and record["proposals"][0]["id"] in drawn


def test_an_audit_reads_the_exported_log_by_what_habeas_saw(program, project):
    def findings():
        project.write("log.jsonl", project.habeas("stats", "--export", "decisions").stdout)
        return [finding["code"] for finding in project.json("audit", "log.jsonl")["findings"]]

    program.alone("for _ in range(3): habeas.decision('classify')(lambda text: 'error report')('It crashes.')")
    assert findings() == []
    program.alone("for _ in range(3): habeas.log('send', input='Hello', result='failed: 503')")
    assert findings() == ["piled_attempts"]


def test_an_audit_takes_no_outage_across_tickets_for_retries(program, project):
    source = """
    @habeas.decision(blast_radius="external")
    def send_reply(ticket):
        if next(outage):
            raise ConnectionError("503")

    outage = iter([True, True, False])
    for ticket in {}:
        try:
            send_reply(ticket)
        except ConnectionError:
            pass
    """
    for tickets, status in (([1, 2, 3], 0), ([4, 4, 4], 1)):
        program.alone(source.format(tickets))
        project.write("log.jsonl", project.habeas("stats", "--export", "decisions").stdout)
        assert project.habeas("audit", "log.jsonl").returncode == status


def test_agents_on_several_hosts_share_one_log_and_one_sample(program, project, cluster):
    project.write("habeas.toml", 'project = "support"')
    project.env["HABEAS_DB"] = cluster.new_ledger()
    for host in ("pi-1", "pi-2"):
        project.env |= {"HABEAS_HOST": host, "HABEAS_HOME": str(project.root / host)}
        program.alone(BOTH)
    drawn = project.json("sample")["decisions"]
    assert sorted(one["logged"]["host"] for one in drawn) == ["pi-1", "pi-1", "pi-2", "pi-2"]
    project.habeas("sample", "--mark", drawn[0]["id"], "right")
    stats = project.json("stats")
    assert stats["total"]["decisions"] == {"reported": 2, "returned": 2} and stats["marks"] == {"right": 1}
    assert set(program.decisions("project")) == {("support",)} and project.json("ledger", "verify")["ok"]
