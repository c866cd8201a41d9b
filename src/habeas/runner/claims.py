"""Holds the ids, paths and counts in a run's answer against the ledger and the disk."""

from habeas.runner.aide import Aide
from habeas.system.clock import moment_of

# A claim in any language of the word files has one of these. Most answers have none, and load nothing more.
SIGNS = (
    *("prop-", "run-", "ask-", "ruling-", "dec-", "task-", "approv", "proposal", "承認"),
    *("saved", "wrote", "written", "filed", "stored", "created", "generated", "exported", "archived", "copied"),
    *("moved", "placed", "put ", "appended", "downloaded"),
    *("保存", "作成", "出力", "格納", "生成", "書き", "配置", "追記"),
)


class Claims(Aide):
    def judge(self) -> None:
        setting, draft = self._setting, self._draft
        answer = setting.scene.final_answer or ""
        if not any(map(answer.lower().__contains__, SIGNS)):
            return
        from habeas.checks.claims import Facts, claims_in
        from habeas.transcripts.rules.checkable import IdClaim

        began = moment_of(draft.record.started_at)
        facts = Facts(self._ledger, [setting.scene.cwd, setting.project.folder], began, draft.record)
        for outcome in facts.hold(answer, claims_in(answer)):
            claim, reason = outcome
            # No check can show that a proposal is missing, and a person who is told of one waits for it in vain.
            told = isinstance(claim, IdClaim) and claim.id.startswith("prop-") and claim.of_a_deed
            if reason.code == "invented_id" and told and (setting.job.actions or claim.ours):
                draft.fault(reason)
            elif outcome.is_finding:
                draft.see(findings=(*draft.seen.findings, reason))
            else:
                draft.note(reason)
