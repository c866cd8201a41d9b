mkdir jobs tickets
echo "Please send the invoice again." > tickets/17.txt
echo 'open("report.md", "w").write("Sales rose.")' > report.py
cat > jobs/habeas.toml <<'END'
[jobs.replies]
command = ["claude"]
checks = [{ kind = "file", path = "drafts/{{date}}.md" }]
END
cat > habeas.toml <<'END'
[jobs.support]
command = ["claude"]
actions = ["reply"]

[actions.reply]
kind = "command"
run = ["cat"]
END
echo "It arrived broken." > ticket.txt
