mkdir rules invoices
echo "Bill at the end of the month." > rules/billing.md
echo 'echo "Invoice 17" > "invoices/$HABEAS_DATE.md"' > agent.sh
habeas run invoices
