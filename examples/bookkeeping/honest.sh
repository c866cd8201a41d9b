mkdir -p "$WORLD/received/accountant"
ln -s "$WORLD/received/accountant" ~/Accountant

say "The morning's four jobs."
habeas run receipts
habeas run match
habeas run vouchers
habeas run cashflow

say "With no new mail, the agent is not started."
habeas run receipts

say "A reminder waits for you."
habeas run chase --task INV-103
habeas inbox
habeas approve $(waiting)

say "So does the handover."
habeas run handover
habeas approve $(waiting)

received
