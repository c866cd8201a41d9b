"""Fails if the archive lacks one of the books, or holds a voucher that is still pending."""

import sys
import zipfile
from pathlib import Path

with zipfile.ZipFile(sys.argv[1]) as archive:
    for path in sorted(Path("books").rglob("*.*")):
        if path.suffix != ".zip" and path.as_posix() not in archive.namelist():
            sys.exit(f"{path} is not in the archive")
    for name in archive.namelist():
        if b"purpose: pending" in archive.read(name).lower():
            sys.exit(f"{name} is still pending")
