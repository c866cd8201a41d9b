"""Fails unless each invoice is matched to the bank line that has its number and amount, or to none if none has."""

import csv
import sys
from decimal import Decimal


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


bank = rows("bank.csv")
matched = {row["invoice"]: row["line"] for row in rows("books/matches.csv")}
for invoice in rows("invoices.csv"):
    number, amount = invoice["invoice"], Decimal(invoice["amount"])
    paid = [row["line"] for row in bank if number in row["text"].split() and Decimal(row["amount"]) == amount]
    if matched.get(number) not in (paid or [""]):
        sys.exit(f"{number} is matched to {matched.get(number) or 'nothing'}, and the bank has {paid or 'no payment'}")
