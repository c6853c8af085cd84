-- Version 1. A new file starts as this, and is migrated like any other. Each version has a fixture.
CREATE TABLE tasks (
    caller        TEXT    NOT NULL, -- its name in mote.toml; empty for anonymous callers
    agent         TEXT    NOT NULL,
    sequence      INTEGER NOT NULL, -- orders the tasks by their last change of status
    named_context INTEGER NOT NULL, -- the first message named its context, as a retry of it will
    direct        INTEGER NOT NULL, -- it only holds a direct reply, for retries
    webhooks      TEXT    NOT NULL, -- JSON: [{"version": "1.0", "owed": false, "config": {...}}]
    task          BLOB    NOT NULL  -- A2A 1.0 JSON; a blob, and last, so that it can be written in pieces
) STRICT;

CREATE VIEW tasks_json AS
SELECT caller, agent, sequence, CAST(task AS TEXT) AS task FROM tasks WHERE NOT direct;
