habeas run --name report --file report.md -- sh -c 'echo "Sales rose." > report.md'
