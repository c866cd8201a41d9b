-- The blobs that were pruned, by the number that the first 15 digits of a digest spell. A row of full digests
-- would take a tenth of the room that most blobs did.
CREATE TABLE pruned (
    stub  INTEGER PRIMARY KEY,
    entry INTEGER NOT NULL -- the seq of the latest event that pruned it
);

-- At most one row. NULL is a person's word that everything is kept.
CREATE TABLE retention (
    one     INTEGER PRIMARY KEY,
    seconds BIGINT
);
