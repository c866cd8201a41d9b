"""The sequence of one run: admit it, look, let the agent work, look again, judge, record, send."""

import os
import signal
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from habeas.checks.observe import not_made
from habeas.config.job import Project
from habeas.ledger import DiskFull, Ledger, LedgerError, Unreachable, runs
from habeas.ledger.desk import Desk
from habeas.model.checks import Baseline, Check, CheckResult
from habeas.model.errors import UsageError
from habeas.model.ids import new_id
from habeas.model.reasons import Reason
from habeas.model.record import Record, with_account
from habeas.runner import alerting, case
from habeas.runner.admission import Admission
from habeas.runner.agent import Agent, Extras
from habeas.runner.aide import Aide
from habeas.runner.aides import aides_of
from habeas.runner.draft import Draft
from habeas.runner.requests import Requests
from habeas.runner.setting import Setting
from habeas.runner.supervise import Work, supervise
from habeas.system import clock
from habeas.system.interrupts import Interrupted, Interrupts
from habeas.verdict import Observed, lowest

if TYPE_CHECKING:
    from habeas.runner.changes import Before
    from habeas.runner.queue.claim import Claim
    from habeas.runner.repair import Repairs


class Run:
    """Making one raises UsageError for a job that must not start.

    With `observe`, the agent is started and left alone whatever would have refused or ended it.
    With `echo`, its output passes through.
    """

    def __init__(
        self,
        project: Project,
        name: str,
        *,
        observe: bool = False,
        task: str | None = None,
        echo: bool = False,
        claim: "Claim | None" = None,
        interrupts: Interrupts | None = None,
    ) -> None:
        if not project.job(name).command:
            raise UsageError(f"{name} has no `command`, so it runs somewhere else; `habeas watch` observes its checks")
        if project.is_capped(name) and not observe:
            from habeas.runner.budget import require_measurable

            require_measurable(project.job(name))
        now = clock.now(clock.find_zone(project.timezone))
        record = Record(
            id=new_id("run"),
            job=name,
            project=project.name,
            mode="observe" if observe else "enforce",
            task=task,
            date=now.date().isoformat(),
            started_at=now,
        )
        record, self._claim = claim.put_in(record) if claim else record, claim
        self._id, self._job = record.id, (project.name, name)
        self._setting = setting = Setting(project, record)
        env = setting.confinement.environment(setting.env)
        extras = Extras(record.id, setting.job.servers)
        self._agent = Agent(setting.job, setting.job.command, setting.scene.cwd, env, observe, extras)
        self._draft = Draft(setting, record, Observed(stance="refused"))
        self._draft.update(command=tuple(self._agent.argv), enforced=setting.confinement.enforced)
        self._requests = Requests(setting, self._draft)
        self._aides: list[Aide] = []
        self._observe, self._echo, self._interrupts = observe, echo, interrupts or Interrupts()
        self._baselines: list[Baseline] = []
        self._changed: runs.Fingerprints = {}
        self._work: Work | None = None
        self._repairs: Repairs | None = None

    def go(self) -> Record:
        """Raises LedgerError if the run cannot be recorded. If that is so at the start, the agent is not started."""
        try:
            with self._interrupts, Ledger() as self._ledger:
                self._requests.ledger = self._ledger
                self._desk = Desk(self._ledger, self._id)
                self._admission = Admission(self._ledger, self._setting, self._draft, self._interrupts, self._claim)
                with ExitStack() as locks:
                    if self._admission.admit(self._desk, locks):
                        self._conduct()
                self._desk.clear()
                record = runs.find(self._ledger, self._id)
                if not self._observe:
                    # With the job's lock free, so that a slow channel cannot turn its next run away.
                    alerting.alert(self._ledger, self._setting.project, record)
                return record
        except LedgerError as error:
            if not self._observe:
                alerting.alert_directly(self._setting.project, self._job[1], error)
            raise

    def command_status(self) -> int:
        """The command's own exit status, as a shell gives it. Starts it now if the ledger failed before it could."""
        if self._work is None and not self._interrupts.received:
            with self._interrupts:
                self._supervise(None)
        status = self._work.ended.status if self._work else -(self._interrupts.received or 0)
        return 127 if status is None else 128 - status if status < 0 else status

    def _conduct(self) -> None:
        draft, post, stored, judged = self._draft, None, None, False
        try:
            stored, judged = self._work_and_judge(), True
            post = self._requests.post
            try:
                self._ledger.retried(lambda: self._record_end(stored))
            except DiskFull as error:
                draft.fault(Reason("disk_full", f"{error}. This run's output could not be kept"))
                draft.kept.clear()
                self._record_end(None)
        except Unreachable:
            from habeas.runner.outage import end_apart

            if self._repairs and not judged:
                self._repairs.book()
            end_apart(self._ledger, self._setting, draft, stored, self._changed, complete=judged and not post)
            return
        if post:
            post.send(self._ledger, lambda: self._interrupts.received)

    def _work_and_judge(self) -> bytes | None:
        """Returns what `recheck` needs."""
        draft, setting, stored = self._draft, self._setting, None
        with suppress(Interrupted):
            self._attend()
        if draft.seen.stance in ("skipped", "stood_down"):
            stand_downs, since = runs.idle_streak(self._ledger, *self._job)
            now = draft.record.started_at
            draft.see(earlier_stand_downs=stand_downs, idle_for=now - (since or now))
        if post := self._requests.post:
            post.gather(self._ledger, draft)
        for aide in self._aides if draft.seen.stance == "ran" else ():
            aide.judge()
        if self._interrupts.received:
            draft.fault(Reason("interrupted", f"habeas was stopped by {self._interrupts.received.name}"))
            if self._interrupts.received == signal.SIGINT and os.isatty(2) and not self._changed:
                draft.note(Reason("stopped_by_hand", "it was stopped at a terminal, so nobody is alerted"))
        elif draft.seen.stance in ("ran", "stood_down"):
            stored = case.pack(setting.project, draft.record.job, self._baselines, draft.seen, setting.masker)
        if self._repairs:
            self._repairs.close()
        return stored

    def _attend(self) -> None:
        draft, interrupts, inputs = self._draft, self._interrupts, self._admission.inputs
        last = runs.last_verified(self._ledger, *self._job)
        with interrupts.calling(interrupts.abort):
            no_work = draft.finds_no_work() or bool(inputs and inputs.finds_no_work())
            if no_work and not self._observe:
                draft.see(stance="skipped")
                return
            self._baselines = draft.look_before(last)
        self._aides = [*filter(None, [inputs, self._admission.task]), *aides_of(self._ledger, self._setting, draft)]
        self._requests.aides = self._aides
        if not all(aide.hand_to(self._agent) for aide in self._aides):
            return

        folder_before = self._look_at_folder()
        if self._setting.job.repair and not self._observe:
            from habeas.runner.repair import Repairs

            self._repairs = Repairs(self._requests, self._agent, self._admission.guard, self._desk, self._baselines)
        self._attempt(no_work)
        while self._repairs and not interrupts.received and self._repairs.again():
            self._attempt(no_work)
        if folder_before and draft.seen.stance == "ran":
            with interrupts.calling(interrupts.abort):
                draft.kept |= folder_before.kept()

    def _attempt(self, no_work: bool) -> None:
        draft, interrupts, guard = self._draft, self._interrupts, self._admission.guard
        with ExitStack() as watching:
            for aide in self._aides:
                watching.enter_context(aide.watching())
            work = self._supervise(self._desk)
        self._take_in(work, no_work)
        if self._repairs:
            self._repairs.take_in(work)
        # Before the checks run again, so that a rigged one is never run and cannot put itself back.
        self._changed = guard.changed()
        if self._changed:
            draft.fault(guard.reason(self._changed, "during the run"))
        with interrupts.calling(interrupts.abort):
            if draft.seen.stance == "stood_down":
                draft.finds_no_work(self._spoiled)
            elif draft.seen.stance == "ran":
                idle = draft.record.idle_checks
                draft.note(*(reason for result in idle if result.outcome == "error" for reason in result.reasons))
                if self._repairs:
                    self._repairs.look(self._spoiled)
                else:
                    draft.look_after(self._baselines, self._spoiled)

    def _look_at_folder(self) -> "Before | None":
        """For `habeas init`, while the job's checks are yet to be written."""
        if self._setting.job.checks and not self._observe:
            return None
        from habeas.runner.changes import Before

        return Before(self._setting)

    def _supervise(self, desk: Desk | None) -> Work:
        self._work = supervise(
            self._setting,
            self._draft.record,
            self._agent,
            desk,
            self._interrupts,
            self._requests,
            self._aides,
            self._echo,
            *((self._repairs.starts, self._repairs.seconds_left) if self._repairs else ()),
        )
        return self._work

    def _take_in(self, work: Work, no_work: bool) -> None:
        draft, account, job, scene = self._draft, work.account, self._setting.job, self._setting.scene
        status = lowest(self._requests.reported, draft.hear(account.answer))
        if account.answer_cut:
            scene.final_answer = None
        scene.writer = account.usage.model
        if not work.ended.not_started:
            stood_down = status and status.word == "STAND-DOWN"
            draft.see(stance="skipped" if no_work else "stood_down" if stood_down else "ran")
        draft.see(status=status, findings=account.findings)
        draft.fault(*work.faults)
        draft.note(*work.notes)
        draft.record = with_account(draft.record, account)
        draft.update(exit_status=work.ended.status)
        draft.kept |= work.kept
        if (job.max_usd_per_day or job.max_usd_since_verified) and account.usage.cost_usd is None:
            counted = "it counts as the job's dearest known run; a job that never reports one is refused"
            draft.note(Reason("cost_unknown", f"this run reported no cost, so against the cap {counted}"))

    def _spoiled(self, check: Check) -> CheckResult | None:
        spoiled = self._admission.guard.spoils(self._changed, check)
        return not_made(check, "what decides it was changed") if spoiled else None

    def _record_end(self, stored_case: bytes | None) -> None:
        ledger, record, post = self._ledger, self._draft.judged(), self._requests.post
        with ledger.transaction():
            if ledger.address and runs.find(ledger, self._id, with_proposals=False).verdict:
                raise Unreachable("another host has given this run up, and may have done its work again")
            if self._changed:
                runs.hold(ledger, record, self._changed)
            record = post.conclude(ledger, record) if post else record
            runs.finish(ledger, record, self._draft.kept, stored_case)
            if self._setting.project.has_lineage:
                from habeas.ledger.lineage import link

                link(ledger, record)
