"""A stand-in for one mail account: as much IMAP and SMTP as habeas uses, over the files mail/FOLDER/*.eml."""

import imaplib
import re
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

FOLDERS = {"INBOX": "", "Sent": r"\Sent"}


class Session(StreamRequestHandler):
    disable_nagle_algorithm = True

    def say(self, line: str, literal: bytes = b"") -> None:
        self.wfile.write(line.encode() + b"\r\n" + literal)

    def messages(self, folder: str) -> list[Path]:
        return sorted((self.server.mail / folder).glob("*.eml"))


class Imap(Session):
    """Takes any login, and answers every search with the whole folder. A message arrived at its file's time."""

    def handle(self) -> None:
        self.say("* OK ready")
        for line in self.rfile:
            tag, command, *words = line.decode().replace("UID ", "", 1).split()
            if command == "CAPABILITY":
                self.say("* CAPABILITY IMAP4rev1")
            elif command == "LIST":
                for name, use in FOLDERS.items():
                    self.say(f'* LIST ({use}) "/" {name}')
            elif command == "EXAMINE":
                opened = dict(enumerate(self.messages(words[0].strip('"')), 1))
                self.say(f"* {len(opened)} EXISTS\r\n* OK [UIDVALIDITY 1]\r\n* OK [UIDNEXT {len(opened) + 1}]")
            elif command == "SEARCH":
                self.say(" ".join(["* SEARCH", *map(str, opened)]))
            elif command == "FETCH":
                for span in words[0].replace("*", str(len(opened))).split(","):
                    ends = [int(end) for end in span.split(":")]
                    for uid in opened.keys() & range(min(ends), max(ends) + 1):
                        self.fetch(uid, opened[uid], " ".join(words[1:]))
            elif command == "LOGOUT":
                self.say("* BYE")
            self.say(f"{tag} OK done")

    def fetch(self, uid: int, path: Path, asked: str) -> None:
        whole = re.sub(rb"\r?\n", b"\r\n", path.read_bytes())
        arrived = imaplib.Time2Internaldate(path.stat().st_mtime)
        reply = f"* {uid} FETCH (UID {uid} FLAGS () INTERNALDATE {arrived} RFC822.SIZE {len(whole)}"
        if part := re.search(r"BODY\.PEEK(\[.*?\])(<0)?", asked):
            data = whole[: whole.index(b"\r\n\r\n") + 4] if "HEADER" in part[1] else whole
            self.say(f"{reply} BODY{part[1]}{'<0>' if part[2] else ''} {{{len(data)}}}", data + b")\r\n")
        else:
            self.say(f"{reply})")


class Smtp(Session):
    """Takes any login and any mail, and files the mail under Sent."""

    def handle(self) -> None:
        self.say("220 ready")
        for line in self.rfile:
            command = line[:4].upper()
            if command == b"DATA":
                self.say("354 go on")
                lines = [line.removeprefix(b".") for line in iter(self.rfile.readline, b".\r\n")]
                number = len(self.messages("Sent")) + 1
                (self.server.mail / "Sent" / f"{number}.eml").write_bytes(b"".join(lines))
                self.say(f"250 ok: queued as Q{1000 + number}")
            else:
                replies = {b"EHLO": "250-stand-in\r\n250 AUTH PLAIN", b"AUTH": "235 welcome", b"QUIT": "221 bye"}
                self.say(replies.get(command, "250 ok"))


def serve(protocol: type[Session], world: Path) -> int:
    """Start one of the two, and return its port."""
    server = ThreadingTCPServer(("127.0.0.1", 0), protocol)
    server.daemon_threads, server.mail = True, world / "mail"
    for folder in FOLDERS:
        (server.mail / folder).mkdir(parents=True, exist_ok=True)
    for message in server.mail.glob("*/*.eml"):
        message.touch()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]
