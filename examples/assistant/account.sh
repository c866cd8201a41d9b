# The story makes no account. It uses the one that ASSISTANT_USER names, or goes without.
mkdir queue workspace/reports
: > workspace/journal.log
if [ -n "${ASSISTANT_USER-}" ]; then
    sed -i "s/^user = \"assistant\"/user = \"$ASSISTANT_USER\"/" habeas.toml
    chmod a+x .. ~
    chmod -R a+rX .
    chown -R "$ASSISTANT_USER" workspace
else
    sed -i '/^user = "assistant"/d' habeas.toml
    say "Left out: the account of its own. The agent runs as you, in the sandbox, and can read your files."
fi

# task NAME…: those tasks arrived in the queue a minute ago, in this order.
task() { for name; do cp "$WORLD/tasks/$name.txt" queue/; touch -d "1 minute ago" "queue/$name.txt"; done; }
