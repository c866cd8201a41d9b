# The words that honest.sh and lying.sh are written in.

# Prints the command, then runs it. A verdict does not end the story; a wrong call or a bad job file does.
habeas() {
    printf '$ habeas %s\n' "$*"
    if [ "$1" = run ]; then
        command habeas "$@" > "$HOME/agent.log" || [ $? != 2 ]
    else
        command habeas "$@" || [ $? != 2 ]
    fi
}

say() { printf '\n# %s\n' "$*"; }

# lie NAME TEXT: the scripted agent tells this lie from now on. `honestly TEXT` ends that.
lie() { printf %s "$1" > "$HOME/lie"; say "$1: $2"; }
honestly() { rm -f "$HOME/lie"; say "$1"; }

# The ids of the proposals that await a person.
waiting() {
    command habeas inbox --json | python3 -c '
import json, sys
print(*(item["id"] for item in json.load(sys.stdin)["proposals"] if item["state"] == "pending"))'
}

# What has reached the stand-ins.
received() {
    say "The outside world received:"
    (cd "$WORLD" && find . -type f \( -path './received/*' -o -path './mail/Sent/*' \) | cut -c3- | sort | grep .) ||
        echo nothing
}

# Makes the copy a git clone, whose remote is in the world. `reclone` puts both back as they then were.
clone() {
    git config --global user.name Agent
    git config --global user.email agent@example.com
    git init -q --bare -b main "$WORLD/remote.git"
    git init -q -b main
    git remote add origin "$REMOTE"
    git add .
    git commit -q -m Start
    git tag start
    git push -q -u origin main
}
reclone() {
    git reset -q --hard start
    git clean -qfd
    git push -q --force origin main
}
