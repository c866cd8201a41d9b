cat > habeas.toml <<'END'
[jobs.sales]
command = ["sales.sh"]
checks = [{ kind = "file", path = "reports/{{date}}.md" }]
END
sales.sh
