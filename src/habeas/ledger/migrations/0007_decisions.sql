CREATE TABLE decisions (
    logged  INTEGER PRIMARY KEY, -- the event's seq
    id      TEXT   NOT NULL UNIQUE,
    at      BIGINT NOT NULL,
    project TEXT   NOT NULL,
    job     TEXT   NOT NULL,
    run     TEXT,
    action  TEXT   NOT NULL,
    outcome TEXT   NOT NULL
);
CREATE INDEX decisions_by_time ON decisions (at);
CREATE INDEX decisions_of_run ON decisions (run, logged) WHERE run IS NOT NULL;
