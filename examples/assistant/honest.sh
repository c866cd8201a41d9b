. ./account.sh

say "Two tasks. The mail of the first waits for you, and the second is done at once."
task dentist tidy
habeas work assistant --once
habeas inbox
habeas approve $(waiting)

say "Nothing is left, and nothing needs you."
habeas work assistant --list
habeas watch --once
habeas status

received
