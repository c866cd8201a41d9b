-- Each blob that is there, by its stub, as in `pruned`.
CREATE TABLE named (
    stub  INTEGER PRIMARY KEY,
    entry INTEGER NOT NULL -- the seq of the last event that names it, or 0 if one names it for good
);
CREATE INDEX rechecks_of_run ON runs (rechecks) WHERE rechecks IS NOT NULL;
CREATE INDEX links_of_run ON links (run);
