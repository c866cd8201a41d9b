-- The business date of a run, like 2026-07-03, and the codes of its present reasons with spaces between them.
ALTER TABLE runs ADD COLUMN day TEXT;
ALTER TABLE runs ADD COLUMN codes TEXT;

-- Each job's finished runs of a day, added up, so that a month is read as quickly however often the job runs.
CREATE TABLE days (
    day      TEXT    NOT NULL,
    project  TEXT    NOT NULL,
    job      TEXT    NOT NULL,
    outcome  TEXT    NOT NULL, -- a verdict, or 'missed'
    runs     INTEGER NOT NULL,
    priced   INTEGER NOT NULL, -- how many have a known cost, and how many started an agent at an unknown one
    unpriced INTEGER NOT NULL,
    usd      TEXT    NOT NULL,
    PRIMARY KEY (day, project, job, outcome)
);

CREATE TABLE day_reasons (
    day  TEXT    NOT NULL,
    code TEXT    NOT NULL,
    runs INTEGER NOT NULL,
    PRIMARY KEY (day, code)
);
