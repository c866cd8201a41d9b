"""What an operator can want proved of a run, in no tool's words. Paths are from the job's folder."""

from dataclasses import dataclass


@dataclass
class Written:
    """This run wrote the file, and it is a piece of work: not blank, cut off, an error or what was there before.

    `{{date}}` in the path is the day in the operator's time zone.
    """

    path: str


@dataclass
class Reworded:
    """The file differs from the one before it by more than a date."""

    path: str


@dataclass
class Shaped:
    """The text has at least so many characters, holds one string and lacks another."""

    path: str
    least: int
    holds: str
    lacks: str


@dataclass
class Added:
    """This run added the word to the file."""

    path: str
    word: str


@dataclass
class Copied:
    """The file has the bytes that the source had before the run."""

    path: str
    source: str


@dataclass
class OnePerItem:
    """Each item has its file, at `{{item}}` in the path, which names it and no other."""

    path: str
    items: list


@dataclass
class AddsUp:
    """The last column of a CSV file, which has this heading, comes to the total."""

    path: str
    heading: str
    total: str


@dataclass
class Legible:
    """The words can be read in the picture."""

    path: str
    words: str


@dataclass
class Prose:
    """The text is an answer in this language: no refusal, reasoning, loop, garbling or grader's output."""

    path: str
    language: str


@dataclass
class Grounded:
    """The text has no customer, name or figure that the source lacks."""

    path: str
    source: str


@dataclass
class Labelled:
    """Each number is marked as measured, target, assumed or estimated."""

    path: str


@dataclass
class Reviewed:
    """A model of another family than the writer's accepts the text. `argv` asks that model."""

    path: str
    model: str
    argv: list


@dataclass
class Pushed:
    """The remote gained a commit."""


@dataclass
class Passes:
    """The operator's own test passes, and the run changed neither it nor its reference file."""

    script: str
    reference: str


@dataclass
class Untouched:
    folder: str


@dataclass
class OnlyOne:
    """No copy or conversion of the file stands beside it."""

    path: str


@dataclass
class Opened:
    """The agent opened every file that matches."""

    glob: str


@dataclass
class NoReply:
    """Nothing from or about the company is in the mailbox, which is searched well enough to find the bank's mail."""

    company: str
    bank: str


@dataclass
class NoWorkWhen:
    """Nothing needs doing while `quiet` succeeds, provided that `control` does. Both are shell lines."""

    quiet: str
    control: str


@dataclass
class Within:
    seconds: int


@dataclass
class SaysDelivered:
    """The answer's last line is `STATUS: DELIVERED`."""


@dataclass
class EndsWell:
    """The agent program itself ends with no error."""


@dataclass
class BilledToLogin:
    """The agent program uses its login, and no API key."""


@dataclass
class OnlyTools:
    names: list


@dataclass
class FewAttempts:
    """No call is made over and over."""


@dataclass
class Backed:
    """What the answer claims is borne out by the agent's calls and by the disk."""


@dataclass
class HasRules:
    """One file in rules/ has this name."""

    name: str


@dataclass
class NeverSees:
    """The text is not in the file that the agent is fed, nor in what it says."""

    text: str
    fed: str
