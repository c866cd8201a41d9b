"""`habeas.decision`, in real programs."""

import json

import pytest
from harness import expect

REFUND = """
    @habeas.decision(blast_radius="money", confidence=lambda result: result["sure"])
    def refund(order, amount=5):
        if amount < 0:
            raise ValueError("a negative amount")
        return {"sure": 0.75}

    assert refund("A-1") == {"sure": 0.75}
    try:
        refund("A-2", -1)
    except ValueError:
        pass
"""
STUCK = """
    calls, errors = [], []

    @habeas.decision
    def send(to):
        calls.append(to)
        raise ConnectionError("refused")

    def attempt(*args):
        try:
            send(*args)
        except Exception as error:
            errors.append(error)
"""


@pytest.mark.parametrize("where", ["alone", "in_a_run"])
def test_the_real_result_and_the_real_exception_are_recorded(program, where):
    getattr(program, where)(REFUND)
    assert program.decisions("action", "witness", "outcome", "input", "result", "confidence", "blast_radius") == [
        ("refund", "habeas", "returned", '{"amount": 5, "order": "A-1"}', '{"sure": 0.75}', 0.75, "money"),
        (
            "refund",
            "habeas",
            "raised",
            '{"amount": -1, "order": "A-2"}',
            "ValueError: a negative amount",
            None,
            "money",
        ),
    ]
    assert program.project.json("ledger", "verify")["ok"]


def test_a_decision_never_raises_a_verdict(program):
    expect(program.in_a_run(REFUND + "    habeas.log('report', result='written')", work=False), "failed", "missing")
    expect(program.in_a_run(REFUND, keys=""), "unverified", "no_checks")
    expect(program.in_a_run(REFUND), "verified")


def test_quiet_retries_stop_at_the_third_attempt_and_fail_the_run(program):
    source = """
    for _ in range(6):
        attempt("ann")
    assert len(calls) == 3
    assert [type(error) for error in errors] == [ConnectionError] * 2 + [habeas.Stopped] * 4
    assert isinstance(errors[2].__cause__, ConnectionError)
    attempt("bob")
    attempt("ann")
    assert calls[3:] == ["bob"]
    """
    record = program.in_a_run(STUCK + source)
    expect(record, "failed", "retries")
    assert len(record["reasons"]) == 1
    assert [one["outcome"] for one in record["decisions"]] == ["raised", "raised", "stopped", "raised"]


def test_the_jobs_max_attempts_is_the_decorators(program):
    source = STUCK + "\n    for _ in range(4): attempt('ann')\n    assert len(calls) == 4"
    expect(program.in_a_run(source, 'max_attempts = 5\nchecks = [{ kind = "file", path = "out.md" }]'), "verified")


def test_other_inputs_successes_and_work_in_between_are_never_stopped(program):
    source = """
    for number in range(1000):
        attempt(number)
    for to in ["ann", "bob"] * 5:
        attempt(to)

    class Ticket:
        @habeas.decision
        def reply(self, text):
            raise ConnectionError

    class Hidden:
        def __init__(self, number):
            self._number = number

    for number in range(10):
        attempt(Hidden(number))
    for number in range(10):
        attempt({"api_key": f"sk-{number}-abcdefgh"})
    for _ in range(10):
        try:
            Ticket().reply("thanks")
        except ConnectionError:
            pass

    outcomes = iter([0, 0, 1] * 3 + [1] * 5)
    flaky = habeas.decision("flaky")(lambda: 1 / next(outcomes))
    for _ in range(14):
        try:
            flaky()
        except ZeroDivisionError:
            pass
    assert {type(error) for error in errors} == {ConnectionError}
    """
    expect(program.in_a_run(STUCK + source), "verified")


def test_a_method_is_stopped_though_its_object_changes_and_it_calls_other_decisions(program):
    program.alone("""
    class Agent:
        tries = 0

        @habeas.decision
        def look_up(self, order):
            return order

        @habeas.decision
        def handle(self, order, confidence):
            self.tries += 1
            self.look_up(order)
            raise TimeoutError

    agent = Agent()
    for confidence in (0.9, 0.8, 0.7, 0.6):
        try:
            agent.handle("A-1", confidence)
        except (TimeoutError, habeas.Stopped):
            pass
    assert agent.tries == 3
    """)
    assert program.decisions("outcome", "confidence")[1::2] == [("raised", 0.9), ("raised", 0.8), ("stopped", 0.7)]


def test_a_stop_lapses_so_that_a_program_outlasts_an_outage(program):
    source = """
    import time
    for _ in range(4):
        attempt("ann")
    now = time.monotonic
    time.monotonic = lambda: now() + 601
    attempt("ann")
    assert len(calls) == 4 and type(errors[-1]) is ConnectionError
    """
    program.alone(STUCK + source)


def test_tasks_are_counted_apart_and_calls_made_at_once_are_one_attempt(program):
    program.alone("""
    calls = []

    @habeas.decision
    async def send(to):
        calls.append(to)
        await asyncio.sleep(0)
        raise ConnectionError

    async def insist(to):
        while True:
            try:
                await send(to)
            except ConnectionError:
                pass

    async def main():
        ends = await asyncio.gather(*map(insist, "abc"), return_exceptions=True)
        assert [type(end) for end in ends] == [habeas.Stopped] * 3 and len(calls) == 9
        ends = await asyncio.gather(*map(send, "zzzzz"), return_exceptions=True)
        assert {type(end) for end in ends} == {ConnectionError}

    asyncio.run(main())
    """)


def test_cancellation_is_recorded_and_goes_on(program):
    program.alone("""
    import functools

    async def slow(to):
        await asyncio.sleep(60)

    disguised = functools.wraps(slow)(lambda to: slow(to))

    async def main():
        habeas.log("start")
        for function in (slow, disguised):
            try:
                await asyncio.wait_for(habeas.decision(function)("ann"), 0.05)
            except TimeoutError:
                continue
            raise AssertionError

    asyncio.run(main())
    """)
    assert program.decisions("action", "outcome")[1:] == [("slow", "cancelled")] * 2


@pytest.mark.sqlite
def test_a_locked_ledger_blocks_no_event_loop_and_a_time_out_takes_no_result_away(program):
    program.alone("""
    import sqlite3

    @habeas.decision
    async def send(to):
        return "sent"

    async def worker(results):
        results.append(await send("cy"))
        await asyncio.sleep(60)

    async def main():
        await send("ann")
        other = sqlite3.connect(os.environ["HABEAS_HOME"] + "/ledger.sqlite3", isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        async with asyncio.timeout(0.05):
            assert await send("bob") == "sent"
        await asyncio.sleep(0.01)
        task = asyncio.create_task(worker(results := []))
        await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and results == ["sent"]
        other.execute("ROLLBACK")

    asyncio.run(main())
    """)
    assert program.decisions("outcome") == [("returned",)] * 3


@pytest.mark.parametrize("where", ["alone", "in_a_run"])
def test_threads_and_forks_lose_no_decision(program, where):
    getattr(program, where)("""
    import multiprocessing
    from concurrent.futures import ThreadPoolExecutor

    @habeas.decision
    def triage(number):
        return number

    with ThreadPoolExecutor(8) as threads:
        numbers = threads.map(triage, range(100))
        with multiprocessing.get_context("fork").Pool(3) as forks:
            forks.map(triage, range(100, 200))
        assert len(list(numbers)) == 100
    """)
    assert sorted(int(result) for (result,) in program.decisions("result")) == list(range(200))
    assert program.project.json("ledger", "verify")["ok"]


@pytest.mark.sqlite
def test_what_cannot_be_recorded_keeps_its_result_and_nothing_more_is_done_until_it_is(program):
    done = program.alone("""
    import sqlite3
    calls = []

    def ledger(statement):
        sqlite3.connect(os.environ["HABEAS_HOME"] + "/ledger.sqlite3", isolation_level=None).execute(statement)

    @habeas.decision
    def send(to):
        calls.append(to)
        if to == "ann":
            ledger("CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'no'); END")
        return "sent"

    assert send("ann") == "sent"
    try:
        send("bob")
    except habeas.NotRecorded:
        ledger("DROP TRIGGER broken")
    send("cy")
    assert calls == ["ann", "cy"]
    """)
    assert "send was done, but habeas cannot record" in done.stderr
    assert program.decisions("input") == [('{"to": "ann"}',), ('{"to": "cy"}',)]


@pytest.mark.parametrize("lost", [{"HABEAS_HOME": "/dev/null/state"}, {"HABEAS_RUN": "run-0000000000"}])
def test_a_function_is_not_called_with_nowhere_to_record_it(program, lost):
    program.project.env |= lost
    program.alone(STUCK + "\n    attempt('ann')\n    assert not calls and type(errors[0]) is habeas.NotRecorded")


@pytest.mark.parametrize("where", ["alone", "in_a_run"])
@pytest.mark.sqlite
def test_secrets_are_masked_wherever_they_came_from(program, where):
    secrets = ["from-the-file-8c1f4e77", "hunter2-9d0b", "loaded-late-51e0a2c3", "in-a-client-77ab01"]
    secrets += ["in-a-pair-03be", "in-a-url-5d21"]
    (program.project.root / "user/.config/habeas").mkdir(parents=True)
    (program.project.root / "user/.config/habeas/secrets.env").write_text(f"SHOP={secrets[0]}\n")
    getattr(program, where)(f"""
    class Client:
        def __init__(self):
            self.api_key = {secrets[3]!r}
            self.auth, self.base = ("ann", {secrets[4]!r}), "https://ann:{secrets[5]}@shop.test"

    @habeas.decision
    def log_in(client, password, note, keyword):
        raise RuntimeError(f"{{password}} {{vars(client)}} {{note}}")

    habeas.log("start")
    os.environ["LATE_TOKEN"] = {secrets[2]!r}
    try:
        log_in(Client(), {secrets[1]!r}, {secrets[0] + " " + secrets[2]!r}, "billing")
    except RuntimeError:
        pass
    """)
    stored = b"".join(path.read_bytes() for path in program.project.home.glob("ledger.sqlite3*"))
    assert [secret for secret in secrets if secret.encode() in stored] == []
    assert "billing" in program.decisions()[1]["input"]


def test_any_argument_gives_the_same_digest_in_every_process_and_is_left_as_it_was(program):
    source = """
    import dataclasses, datetime, decimal, threading

    @dataclasses.dataclass(slots=True)
    class Order:
        number: int

    class Broken:
        def __repr__(self):
            raise RuntimeError

    loop, deep, wide = [], [], []
    loop.append(loop)
    for _ in range(5000):
        deep, wide = [deep], [wide, wide]
    lines = (line for line in "ab")
    take = habeas.decision("take")(lambda value: value)
    for value in [
        object(), threading.Lock(), lambda: 0, lines, Broken(), loop, deep, wide, set("abcdefgh"), b"\\xff", "\\udcff",
        {1: 2, "a": 3, (1,): 4}, float("nan"), 10**5000, decimal.Decimal("1.10"), datetime.date(2026, 7, 3),
        Order(1), Order(2), "x" * 200_000 + "1", "x" * 200_000 + "2",
    ]:
        assert take(value) is value
    assert list(lines) == ["a", "b"]
    """
    program.alone(source)
    program.alone(source)
    found = program.decisions("input_digest", "input")
    assert found[:20] == found[20:] and len(set(found)) == 20
    assert max(len(text) for _, text in found) == 50_000
    assert json.loads(found[16][1]) == {"value": {"Order": {"number": 1}}}


def test_a_confidence_that_cannot_be_read_costs_neither_the_result_nor_the_record(program):
    program.alone("""
    assert habeas.decision("a", confidence=lambda result: result["sure"])(lambda: {})() == {}
    assert habeas.decision("b", confidence=lambda result: 85)(lambda: 1)() == 1
    """)
    assert [(sure, "not a number from 0 to 1" in why) for sure, why in program.decisions("confidence", "why")] == [
        (None, True)
    ] * 2


def test_a_wrong_option_is_an_error_before_any_call():
    import habeas

    def lines():
        yield

    for options, function, cause in [
        ({"confidence": 85}, print, "from 0 to 1"),
        ({"blast_radius": "extrenal"}, print, 'did you mean "external"'),
        ({"max_attempts": 1}, print, "2 or more"),
        ({}, lines, "generator"),
    ]:
        with pytest.raises(habeas.HabeasError, match=cause):
            habeas.decision(**options)(function)
