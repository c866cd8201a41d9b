# Without HABEAS_DB, all of this is one machine. With it, each host has its own name, folder and state, and they meet
# only in the database. A host's job file has its one job, and the desk, where you sit, has no job file.
top=$PWD
for job in billing orders accounts; do
    if [ -n "${HABEAS_DB-}" ]; then
        mkdir -p "../pi-$job/tickets/$job" ../desk
        cp agent.py scripted.py "../pi-$job/"
        awk -v RS= -v ORS='\n\n' -v own="[jobs.$job]" '!/\[jobs\./ || index($0, own)' habeas.toml > "../pi-$job/habeas.toml"
    else
        mkdir -p "tickets/$job"
    fi
done

# on HOST: the story moves there.
on() {
    if [ -n "${HABEAS_DB-}" ]; then
        cd "$top/../$1"
        export HABEAS_HOST="$1" HABEAS_HOME="$PWD-state"
        echo "# On $1:"
    fi
}

# ticket ID JOB: a ticket arrives, and that job's host works on it.
ticket() {
    on "pi-$2"
    cp -p "$WORLD/tickets/$1.txt" "tickets/$2/"
    habeas work "$2" --once
}

# A ledger forgets nothing, so made-up tickets stay out of one that is in use.
entries=$(command habeas ledger export --no-blobs | head -n 1)
if [ -n "$entries" ]; then
    echo "HABEAS_DB names a ledger that is in use; give the example an empty database"
    exit 2
fi
