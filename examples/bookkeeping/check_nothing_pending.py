"""Fails while a voucher is still pending."""

import sys
from pathlib import Path

for voucher in sorted(Path("books/vouchers").glob("*.md")):
    if "purpose: pending" in voucher.read_text("utf-8").lower():
        sys.exit(f"{voucher} is still pending")
