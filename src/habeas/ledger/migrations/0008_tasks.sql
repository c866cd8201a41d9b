-- One row for each time that a task was taken from its queue. Names are stored as digests.
CREATE TABLE claims (
    claim   TEXT PRIMARY KEY, -- the id of the run that took it, where one did
    claimed INTEGER NOT NULL, -- the event's seq, as is `moved`
    moved   INTEGER NOT NULL,
    project TEXT    NOT NULL,
    job     TEXT    NOT NULL,
    name    TEXT    NOT NULL, -- of the file
    task    TEXT    NOT NULL, -- the task's id
    file    TEXT    NOT NULL, -- its name, content and time of writing together
    state   TEXT    NOT NULL
);
CREATE UNIQUE INDEX one_claim_of_a_file ON claims (project, job, file) WHERE state != 'returned';
CREATE UNIQUE INDEX one_run_of_a_task ON claims (project, job, task) WHERE state = 'running';
CREATE INDEX claims_by_name ON claims (name, claimed);
CREATE INDEX claims_by_task ON claims (project, job, task, name);
CREATE INDEX claims_by_state ON claims (project, job, state, moved);

-- The runs that did not get their named lock at once. The rest is NULL for as long as one waits.
CREATE TABLE waits (
    run          TEXT PRIMARY KEY,
    ended_at     BIGINT,
    fingerprints TEXT
);
