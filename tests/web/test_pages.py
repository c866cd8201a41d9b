"""What the pages say, over plain HTTP."""

import html
import re

import pytest
from harness import REPORT, WORK, wait_for
from web.served import propose

from habeas.ledger import Ledger, calls
from habeas.ledger.periods import Period
from habeas.model.reasons import Reason
from habeas.reports import calendar, stats
from habeas.web import text


def opened(project):
    return Ledger(project.home, project.env.get("HABEAS_DB"))


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def test_the_inbox_is_empty_only_when_nothing_needs_a_person(project, serve):
    project.job(WORK, 'schedule = "0 0 1 1 *"\nchecks = [{ kind = "file", path = "out.md" }]')
    project.run()
    served = serve()
    assert "the watch has never run" in words(served.get("/")) and "Nothing needs you" not in words(served.get("/"))
    project.habeas("watch", "--once")
    assert "Nothing needs you The watch last looked just now." in words(served.get("/"))


def test_a_run_shows_the_claim_beside_the_finding_and_its_tools(project, serve):
    project.job(project.replay("claude/02_denied"))
    record, served = project.run(), serve()
    page = served.get(f"/runs/{record['id']}")
    assert record["claim"][:40] in words(page) and record["reasons"][0]["message"] in words(page)
    assert record["checks"][0]["compared"] in words(page) and '<li class="denied">' in page.text
    assert f"${float(record['cost_usd']):.2f}" in words(served.get("/jobs")).partition("without a result")[2]


@pytest.mark.parametrize("check", ['kind = "file", path = "out.md"', 'kind = "output"'])
def test_a_violation_is_marked_where_it_stands(project, serve, check):
    project.write("text", "\ufeffNo guarantee here.\r\nguarantee <b>this</b>\r\n")
    contract = "[contracts.c]\nforbid = ['^guarantee']"
    project.job("cat text | tee out.md", f'checks = [{{ {check}, contract = "c" }}]', contract)
    page = serve().get(f"/runs/{project.run()['id']}").text
    assert "No guarantee here.\n<mark>guarantee</mark>" in page and "<b>" not in page


def test_marks_that_overlap_or_have_moved_lose_no_text():
    violations = [
        Reason("a", "", "1:30", "one two"),
        Reason("b", "", "9:1", "two three…"),
        Reason("c", "", "1:1", "no"),
    ]
    marked = text.with_violations("[masked] one  two three four", violations)
    assert marked == '[masked] <mark>one  two three</mark><span class="why">a, b</span> four'


@pytest.mark.parametrize("character", "\u200b\u202e\u2066\ufeff\u00ad\u3164\ufe01\U000e0041\u2028\x1b\r\0")
def test_a_character_that_takes_no_room_is_shown(character):
    assert text.exact(f"a{character}b") == f'a<span class="unseen">U+{ord(character):04X}</span>b'


def test_ordinary_text_is_left_alone():
    ordinary = "Grüße\t日本語 שלום ❤️\r\n"
    assert text.exact(ordinary) == ordinary and not text.count_unseen(ordinary)


def test_the_calendar_agrees_with_the_stats_as_verdicts_change(project, receiver):
    proposals = [propose(project, receiver, body) for body in (b"one", b"two", b"three")]
    project.habeas("approve", proposals[0])
    project.habeas("reject", proposals[1])
    project.job(project.replay("claude/02_denied"))
    project.habeas("recheck", project.run()["id"])
    project.job("touch began; while [ ! -e go ]; do sleep 0.05; done")
    dying = project.start("run", "job")
    wait_for((project.dir / "began").exists)
    dying.kill()
    project.write("go", "")
    dying.communicate()
    wait_for(lambda: project.json("stats")["total"]["failed"] == 3)
    with opened(project) as ledger:
        counted = stats.gather(ledger, Period(0, 2**62), None, 0.05).total
        added = calendar.tally(calendar.Calendar(ledger, None).rows)
    names = ("runs", "verified", "waiting", "failed", "cost_usd", "cost_usd_of_failures", "runs_of_unknown_cost")
    assert [getattr(added, name) for name in names] == [getattr(counted, name) for name in names]
    assert added.runs == 5 and added.cost_usd and project.json("ledger", "verify")["ok"]


def test_a_logged_decision_is_sampled_as_the_agents_word(project, serve):
    project.job(WORK + "habeas log refund --result 'refunded 12.50' --input-text 'ticket 7' --confidence 0.9")
    run, served = project.run()["id"], serve()
    assert "refund reported by the agent" in words(served.get(f"/runs/{run}"))
    page = served.get("/sample")
    assert "ticket 7" in words(page) and "reported by the agent refunded 12.50" in words(page)
    served.post(re.search(r"/marks/[\w-]+", page.text)[0], {**served.form("/sample"), "mark": "wrong"})
    assert "0.9 0 of 1" in words(served.get("/charts"))


def test_a_repaired_run_shows_each_attempt(project, serve):
    project.job(
        "[ -e tried ] && echo 'The report.' > out.md; touch tried",
        'repair = 1\nchecks = [{ kind = "file", path = "out.md" }]',
    )
    page = words(serve().get(f"/runs/{project.run()['id']}"))
    assert "Attempt 1 sent back to the agent missing" in page and "Attempt 2 No fault" in page


def test_a_run_shows_the_mcp_calls_that_habeas_relayed(project, serve):
    project.job(WORK)
    run, served = project.run()["id"], serve()
    with opened(project) as ledger, ledger.transaction():
        called = calls.begin(ledger, run, b'{"server": "drive", "tool": "find", "arguments": {"query": "<i>May"}}')
        calls.end(ledger, run, called, "refused", b'{"error": "not allowed"}')
    assert 'drive: find <i>May refused {"query":"<i>May"} {"error":"not allowed"}' in words(served.get(f"/runs/{run}"))


def test_a_failed_task_is_in_the_inbox_though_a_later_one_was_done(project, serve):
    project.write("queue/a-bad.txt", "bad")
    project.write("queue/b-good.txt", "good")
    project.job('grep -q good "$HABEAS_TASK" && ' + WORK, f'queue = "queue"\n{REPORT}')
    project.habeas("work", "job", "--once")
    assert project.json("show", "job")["verdict"] == "verified"
    assert "a-bad" in words(serve().get("/"))


def test_a_wrong_address_says_so(project, serve):
    served = serve()
    for path in ("/runs/run-0", "/proposals/%00", "/jobs/a/b", "/sample?date=0001-01-01", "/?decided=x", "/nowhere"):
        assert served.get(path).status_code == 404, path
    for path in ("/", "/jobs", "/charts", "/sample?n=99999999999999999999999", "/sample?n=²"):
        assert served.get(path).status_code == 200, path
