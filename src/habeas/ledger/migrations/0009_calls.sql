-- The calls of each run to its MCP servers. `called` and `answered` are the seqs of their events.
CREATE TABLE calls (
    called   INTEGER PRIMARY KEY,
    run      TEXT    NOT NULL,
    answered INTEGER
);
CREATE INDEX calls_of_run ON calls (run, called);
