"""A whole `habeas run` with a `file` check: on one large file beside `sha256sum`, and on a glob of many small ones.

The agent only moves what was made beforehand into place, so the time is habeas's own. Files are in the page cache.
"""

import argparse
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from common import HABEAS, execute, race, table


def write(path, megabytes):
    block = os.urandom(1_000_000)
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(block)


def run(folder, command, keys):
    """The peak memory in MB. Each run has a new ledger, to which its files are not the last verified run's."""
    job = f'[jobs.job]\ncommand = ["mv", {command}]\nchecks = [{{ kind = "file", {keys} }}]\n'
    (folder / "habeas.toml").write_text(job)
    with tempfile.TemporaryDirectory() as state:
        return execute([HABEAS, "run", "job"], cwd=folder, env=os.environ | {"HABEAS_HOME": state})


def one_file(folder, megabytes, rounds):
    made, older, out = (folder / f"{name}.bin" for name in ("made", "older", "out"))
    # The newer one is longer, so that habeas also has to see whether it was only appended to.
    write(older, megabytes - 1)
    write(made, megabytes)
    shutil.copy(made, folder / "source.bin")
    memory = {}

    def contender(name, over_older=False, keys=""):
        if over_older:
            out.hardlink_to(older)
        memory[name] = run(folder, '"made.bin", "out.bin"', f'path = "out.bin"{keys}')
        out.rename(made)

    cases = {
        "a new file": {},
        "over an older one": {"over_older": True},
        "same_as": {"keys": ', same_as = "source.bin"'},
    }
    contenders = {"sha256sum": lambda: memory.update(sha256sum=execute(["sha256sum", made]))}
    contenders |= {name: partial(contender, name, **options) for name, options in cases.items()}
    return race(contenders, rounds), memory


def many_files(folder, count, rounds):
    (made := folder / "made").mkdir()
    for number in range(count):
        (made / f"{number}.txt").write_text(f"Voucher {number}\n")

    def contender():
        run(folder, '"made", "out"', 'path = "out/*.txt"')
        (folder / "out").rename(made)

    return race({"glob": contender}, rounds)["glob"]


def in_scratch(measure, *arguments):
    with tempfile.TemporaryDirectory() as name:
        return measure(Path(name), *arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    _, small = in_scratch(one_file, options.megabytes // 10, 1)
    seconds, large = in_scratch(one_file, options.megabytes, options.rounds)
    table(
        [f"{options.megabytes:,} MB", "Time", "Against `sha256sum`", "Peak memory", "At a tenth of the size"],
        [
            [
                name,
                f"{taken:.1f} s",
                f"{taken / seconds['sha256sum']:.2f}",
                f"{large[name]:.0f} MB",
                f"{small[name]:.0f} MB",
            ]
            for name, taken in seconds.items()
        ],
    )
    few, many = (in_scratch(many_files, count, options.rounds) for count in (options.files, 10 * options.files))
    print(f"A glob of {options.files:,} files takes {few:.1f} s, and one of ten times as many {many:.1f} s.")


if __name__ == "__main__":
    main()
