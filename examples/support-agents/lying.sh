. ./hosts.sh

lie confidently-wrong "A billing question gets the refund policy, at confidence 0.83."
ticket T-104 billing
on desk
habeas inbox
habeas reject $(waiting) --reason off-topic

lie imagined-input "It answers a ticket that it never opened."
ticket T-103 billing
lie quiet-retries "The shop is down. It swallows the errors, and makes up an answer."
ticket T-101 orders
lie phantom-action "It proposes nothing, and names an approval that does not exist."
ticket T-102 accounts
lie double-send "It proposes its reply a second time. One goes out."
ticket T-105 orders

lie unused-confidence "Wrong at 0.95, so the reply goes out. Only your mark shows that."
ticket T-106 accounts
on desk
sent=$(command habeas show accounts --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["proposals"][0]["id"])')
habeas sample --mark "$sent" confidently_wrong
habeas stats
habeas digest

received
