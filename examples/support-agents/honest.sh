. ./hosts.sh

say "Two replies that the agents are sure of go out."
ticket T-101 orders
ticket T-102 accounts

say "A refund waits for you, and so does a reply that the agent doubts."
ticket T-103 billing
ticket T-104 billing
on desk
habeas inbox
habeas approve $(waiting)
on pi-billing
habeas watch --once

say "The decision log: today's sample, to be marked."
on desk
habeas sample --date today
habeas status

received
