"""How often the text rules are right on public data. docs/benchmarks.md names the data sets and their fields."""

import argparse
import gzip
import json
import re
from pathlib import Path

from common import table

from habeas import Contract

NEIGHBOUR = {
    "es": "pt",
    "pt": "es",
    "it": "es",
    "fr": "it",
    "de": "en",
    "en": "de",
    "id": "en",
    "tr": "de",
    "vi": "fr",
    "zh": "ja",
    "ja": "zh",
    "ko": "ja",
    "ru": "uk",
    "ar": "fa",
    "hi": "mr",
}


def rows(folder, name):
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8", newline="\n") as file:
        return [json.loads(line) for line in file]


def flagged(contract, some):
    return (not contract.check(row["text"], row.get("source")).ok for row in some)


def measures(folder):
    refusal = Contract(reject=["refusal"])
    yield (
        "refusals: `refusal` disagrees with the label",
        (refusal.check(row["text"]).ok == row["refused"] for row in rows(folder, "refusals")),
    )

    texts = rows(folder, "languages")
    by_code = {code: Contract(language=code) for code in {*NEIGHBOUR, *NEIGHBOUR.values()}}
    yield (
        "languages: flagged as their own language",
        (not by_code[row["asked_in"]].check(row["text"]) for row in texts),
    )
    as_neighbour = (not by_code[NEIGHBOUR[row["asked_in"]]].check(row["text"]) for row in texts)
    yield ("languages: flagged as a neighbouring one (es as pt, zh as ja, ru as uk)", as_neighbour)
    cut = [row for row in texts if row["text"].rstrip()[-1].isalnum()]
    yield ("languages: cut at a letter or digit, flagged as truncated", flagged(Contract(reject=["truncated"]), cut))

    japanese, answers = Contract(language="ja", reject=["reasoning_leaked", "repetition"]), rows(folder, "japanese")
    strong = [row for row in answers if row["strong_model"]]
    in_japanese = [row for row in strong if not re.search("英訳|英語に", row["question"])]
    yield ("japanese: strong models flagged for language, reasoning or repetition", flagged(japanese, strong))
    yield ("japanese: the same, without requests to translate into English", flagged(japanese, in_japanese))
    yield ("japanese: small models flagged", flagged(japanese, [row for row in answers if not row["strong_model"]]))

    specifics, answers = Contract(reject=["invented_specifics"]), rows(folder, "grounding")
    with_digit = [row for row in answers if re.search(r"\d", "".join(row["unsupported_spans"]))]
    clean = [row for row in answers if not row["unsupported_spans"]]
    yield (
        "grounding: with an unsupported span that holds a digit, flagged by `invented_specifics`",
        flagged(specifics, with_digit),
    )
    yield ("grounding: clean answers flagged by `invented_specifics`", flagged(specifics, clean))
    others = Contract(extends="answer", reject=["unearned_claim"])
    yield ("grounding: flagged by the seven other rules of `reject`", flagged(others, answers))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with refusals, languages, japanese and grounding.jsonl.gz")
    results = {title: list(outcomes) for title, outcomes in measures(parser.parse_args().data)}
    shares = {title: f"{sum(each):,} of {len(each):,} ({sum(each) / len(each):.1%})" for title, each in results.items()}
    table(["Data and measure", "Result"], shares.items())


if __name__ == "__main__":
    main()
