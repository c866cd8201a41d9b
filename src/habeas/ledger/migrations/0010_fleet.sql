-- A seat is one host's state folder. That in which the ledger began is the empty text.
ALTER TABLE runs ADD COLUMN seat TEXT NOT NULL DEFAULT '';

-- Each seat's copy of a project's job file, and the jobs in it.
CREATE TABLE sightings (
    project TEXT    NOT NULL,
    seat    TEXT    NOT NULL,
    host    TEXT,
    file    TEXT    NOT NULL,
    alerts  INTEGER NOT NULL,
    seen    INTEGER NOT NULL, -- the event's seq
    PRIMARY KEY (project, seat)
);

CREATE TABLE declared (
    project  TEXT    NOT NULL,
    seat     TEXT    NOT NULL,
    job      TEXT    NOT NULL,
    schedule TEXT,
    seen     INTEGER NOT NULL,
    PRIMARY KEY (project, seat, job)
);

-- The tables below do not follow from the events. They are to a fleet what the state folder is to one machine.

-- Times are the database's, in seconds, so that no host's clock decides that another is dead.
CREATE TABLE leases (
    name     TEXT PRIMARY KEY,
    token    TEXT NOT NULL,
    host     TEXT NOT NULL,
    renewed  REAL NOT NULL,
    patience REAL NOT NULL,
    lasts    REAL NOT NULL
);

CREATE TABLE shared (
    name    TEXT PRIMARY KEY,
    content BLOB NOT NULL
);
