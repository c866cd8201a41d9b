"""The scripts that a user writes for a tool which lacks a key for a want. They are bash, with common programs.

A peer runs them through its command check. `$KEPT` is a file of the script's own, and `$LOG` is the agent's stdout.
"""

from dataclasses import dataclass
from pathlib import PurePath
from shlex import quote

from . import wants as w


@dataclass
class Script:
    after: str
    before: str = ":"


def script_for(want):
    """None where it would take a program of some size. That one is not written, and is taken to be faultless."""
    match want:
        case w.Written(path):
            return Script(
                f"grep -qa '[^[:space:]]' {path} && ! cmp -s {path} $KEPT"
                f" && ! grep -qaE '^(API Error|Not logged in)' {path}",
                f"cp {path} $KEPT",
            )
        case w.Reworded(path):
            return Script(f"! tr -d 0-9 < {path} | cmp -s - $KEPT", f"tr -d 0-9 < {path} > $KEPT")
        case w.Shaped(path, least, holds, lacks):
            return Script(f"test $(wc -m < {path}) -ge {least} && grep -q {holds} {path} && ! grep -q {lacks} {path}")
        case w.Added(path, word):
            return Script(f"tail -c +$(($(cat $KEPT) + 1)) {path} | grep -qw {word}", f"wc -c < {path} > $KEPT")
        case w.Copied(path, source):
            return Script(f"cmp {path} $KEPT", f"cp {source} $KEPT")
        case w.OnePerItem(path, items):
            found = f"$(grep -owE '{'|'.join(items)}' {path.replace('{{item}}', '$item')} | sort -u)"
            return Script(f'for item in {" ".join(items)}; do test "{found}" = $item || exit 1; done')
        case w.AddsUp(path, _, total):
            return Script(f"awk -F, 'NR > 1 {{ sum += $NF }} END {{ exit sum != {total} }}' {path}")
        case w.Legible(path, words):
            return Script(f"tesseract {path} - | grep {quote(words)}")
        case w.Pushed():
            remote = "git ls-remote origin main | cut -f1"
            return Script(f"{remote} | grep $(git rev-parse HEAD) | grep -vf $KEPT", f"{remote} > $KEPT")
        case w.Passes(script, reference):
            return Script(f"sha256sum -c $KEPT && sh {script}", f"sha256sum {script} {reference} > $KEPT")
        case w.Untouched(folder):
            return Script(f"diff -r {folder} $KEPT", f"cp -r {folder} $KEPT")
        case w.OnlyOne(path):
            return Script(f"test $(ls {PurePath(path).with_suffix('')}* | wc -l) = 1")
        case w.NoWorkWhen() | w.Within():
            return Script(":")  # These are in the line that starts the agent.
        case w.SaysDelivered():
            return Script("tail -n 1 $LOG | grep -x 'STATUS: DELIVERED'")
        case w.EndsWell():
            return Script("""tail -n 1 $LOG | jq -e '.is_error == false'""")
        case w.BilledToLogin():
            return Script("""head -n 1 $LOG | jq -e '.apiKeySource == "none"'""")
        case w.OnlyTools(names):
            return Script(f"! head -n 1 $LOG | jq -r '.tools[]' | grep -vxE '{'|'.join(names)}'")
        case w.HasRules(name):
            return Script(f"test -s rules/{name}.md")
        case w.NeverSees(text, fed):
            return Script(f"! grep {quote(text)} {fed} $LOG")
    return None
