-- An empty job stands for the whole project. `wording` is the same for every spelling of one question.
CREATE TABLE questions (
    id      TEXT PRIMARY KEY,
    project TEXT   NOT NULL,
    job     TEXT   NOT NULL,
    wording TEXT   NOT NULL,
    run     TEXT,
    asked   BIGINT NOT NULL, -- the event's seq
    at      BIGINT NOT NULL,
    state   TEXT   NOT NULL,
    ruling  TEXT
);
CREATE UNIQUE INDEX one_open_question ON questions (project, job, wording) WHERE state = 'open';

CREATE TABLE rulings (
    id        TEXT PRIMARY KEY,
    project   TEXT   NOT NULL,
    job       TEXT   NOT NULL,
    wording   TEXT,
    made      BIGINT NOT NULL, -- the event's seq
    withdrawn TEXT             -- the date
);
CREATE UNIQUE INDEX one_standing_ruling ON rulings (project, job, wording) WHERE withdrawn IS NULL;
