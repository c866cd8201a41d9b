"""The aides that a job needs. Each is loaded only then, because imports are most of a short run's time."""

from collections.abc import Iterator

from habeas.ledger import Ledger
from habeas.runner.aide import Aide
from habeas.runner.briefing import Briefer
from habeas.runner.claims import Claims
from habeas.runner.draft import Draft
from habeas.runner.setting import Setting


def aides_of(ledger: Ledger, setting: Setting, draft: Draft) -> Iterator[Aide]:
    yield Briefer(ledger, setting, draft)
    if setting.job.servers:
        from habeas.runner.servers import Servers

        yield Servers(ledger, setting, draft)
    yield Claims(ledger, setting, draft)
    if setting.job.actions or setting.job.takes_inputs:
        from habeas.runner.stated import Stated

        yield Stated(ledger, setting, draft)
    if setting.job.canary:
        from habeas.runner.canary import Canary

        # Last, so that it sees all that the others hand over.
        yield Canary(ledger, setting, draft)
