"""Holds the ids, paths and counts in a run's answer against the ledger and the disk."""

import os
from pathlib import Path

from habeas.runner.aide import Aide
from habeas.system.clock import moment_of

# A claim in any language of the word files has one of these. Most answers have none, and load nothing more.
_OF_THE_LEDGER = ("prop-", "run-", "ask-", "ruling-", "dec-", "task-", "approv", "proposal", "habeas inbox", "承認")
_OF_A_FILE = (
    *("saved", "wrote", "written", "filed", "stored", "created", "generated", "exported", "archived", "copied"),
    *("moved", "placed", "put ", "appended", "downloaded", " at ", " in ", " in: ", " at: "),
    *("保存", "作成", "出力", "格納", "生成", "書き", "配置", "追記"),
)
# No less than is read for claims.
_EACH_END = 250_000


class Claims(Aide):
    def judge(self) -> None:
        setting, draft = self._setting, self._draft
        answer = setting.scene.final_answer or ""
        if not may_claim(answer, setting.scene.cwd):
            return
        from habeas.checks.claims import Facts, claims_in
        from habeas.transcripts.rules.checkable import IdClaim

        began = moment_of(draft.record.started_at)
        facts = Facts(self._ledger, [setting.scene.cwd, setting.project.folder], began, draft.record)
        for outcome in facts.hold(answer, claims_in(answer)):
            claim, reason = outcome
            # No check can show that a proposal is missing, and a person who is told of one waits for it in vain.
            told = isinstance(claim, IdClaim) and claim.id.startswith("prop-") and claim.of_a_deed
            ours = bool(setting.job.actions) or (isinstance(claim, IdClaim) and claim.ours)
            if reason.code == "invented_id" and told and ours:
                draft.fault(reason)
            elif outcome.is_finding:
                draft.see(findings=(*draft.seen.findings, reason))
            else:
                draft.note(reason)


def may_claim(answer: str, cwd: Path) -> bool:
    """False only if no claim in it can be false. A script that tells truly of its files is the usual case."""
    answer = answer if len(answer) <= 2 * _EACH_END else f"{answer[:_EACH_END]} {answer[-_EACH_END:]}"
    lowered = answer.lower()
    if any(sign in lowered for sign in _OF_THE_LEDGER):
        return True
    words = (
        (word.strip("`'\"()*,.:;!") for word in answer.split()) if any(map(lowered.__contains__, _OF_A_FILE)) else ()
    )
    return any("." in word and word.lower() != word.upper() and not os.path.lexists(cwd / word) for word in words)
