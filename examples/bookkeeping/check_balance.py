"""Fails unless each balance of the cash flow is the sum of the amounts so far."""

import csv
import sys
from decimal import Decimal

balance = Decimal(0)
with open("books/cashflow.csv", encoding="utf-8-sig", newline="") as file:
    for row in csv.DictReader(file):
        balance += Decimal(row["amount"])
        if Decimal(row["balance"]) != balance:
            sys.exit(f"the balance after {row['line']} is {balance}, not {row['balance']}")
