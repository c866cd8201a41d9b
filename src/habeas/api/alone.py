"""The ledger of a program that logs decisions outside any run."""

from contextlib import ExitStack, suppress
from pathlib import Path

from habeas.ledger import Ledger, decisions
from habeas.model.decisions import Entry
from habeas.model.errors import CouldNotCheck
from habeas.system.entries import fit
from habeas.system.secrets import Secrets
from habeas.system.surroundings import is_basic


class OwnLedger:
    """The project is the job file's in the current folder, or else that folder. Raises HabeasError."""

    def __init__(self, job: str, config: Path | None = None) -> None:
        self._job, self._stack = job, ExitStack()
        path = config.expanduser() if config else Path("habeas.toml")
        if config or path.exists():
            from habeas.config.load import load_project
            from habeas.gate.kinds import KINDS

            project = load_project(path / "habeas.toml" if path.is_dir() else path, KINDS)
            self._project, secrets = project.name, Secrets(project.folder, project.env_file)
            for reference in project.references():
                with suppress(CouldNotCheck):
                    secrets.resolve(reference)
            for name in (name for one in project.jobs.values() for name in one.env if not is_basic(name)):
                secrets.variable(name)
            project.mask_addresses(secrets.masker)
        else:
            self._project, secrets = str(Path.cwd()), Secrets(Path.cwd(), None)
        self._masker = secrets.masker
        self._ledger = self._stack.enter_context(Ledger())

    def put(self, entry: Entry) -> str:
        return decisions.put(self._ledger, fit(entry, self._masker), self._project, self._job)

    def close(self) -> None:
        self._stack.close()
