-- From version 1. It moves no task, so it needs next to no room, and is one short transaction.

-- JSON that the agent keeps with the task, such as a peer's ids for it.
ALTER TABLE tasks ADD COLUMN note TEXT;
-- If this is set, `task` is empty, and the task is its series of pieces, up to this one.
ALTER TABLE tasks ADD COLUMN last_piece INTEGER;

-- Joined in order, the pieces of a series are a task's changes, each a line of JSON.
CREATE TABLE pieces (
    key   INTEGER PRIMARY KEY, -- the series in the high 32 bits, and a count from 0 in the low
    bytes BLOB NOT NULL
) STRICT;

-- Only for people. mote never runs it.
DROP VIEW IF EXISTS tasks_json;
CREATE VIEW tasks_json AS
WITH RECURSIVE
lines AS MATERIALIZED (
    SELECT tasks.rowid AS row, line.key AS number, line.value AS line,
        line.value -> '$.statusUpdate.status' AS status,
        line.value -> '$.artifactUpdate.artifact' AS artifact
    FROM tasks, json_each((
        SELECT '[' || replace(rtrim(group_concat(bytes, ''), char(10)), char(10), ',') || ']'
        FROM (SELECT bytes FROM pieces WHERE key BETWEEN last_piece >> 32 << 32 AND last_piece ORDER BY key)
    )) AS line
    WHERE last_piece IS NOT NULL
),
updates AS MATERIALIZED (
    SELECT row, number, artifact, artifact ->> 'artifactId' AS id,
        line ->> '$.artifactUpdate.append' AS append,
        row_number() OVER (PARTITION BY row, artifact ->> 'artifactId' ORDER BY number) AS step,
        count() OVER (PARTITION BY row, artifact ->> 'artifactId') AS steps
    FROM lines WHERE artifact IS NOT NULL
),
artifacts (row, id, place, step, steps, artifact) AS (
    SELECT row, id, number, step, steps, artifact FROM updates WHERE step = 1
    UNION ALL
    SELECT old.row, old.id, old.place, new.step, new.steps, iif(new.append, (
        -- Plain text runs on from plain text of the same type.
        SELECT json_set(json_patch(json_remove(old.artifact, '$.metadata'), json_remove(new.artifact, '$.metadata')),
            '$.metadata', coalesce(new.artifact -> 'metadata', old.artifact -> 'metadata'),
            '$.parts', json((SELECT json_group_array(json(value)) FROM (
                SELECT value FROM json_each(iif(joins,
                    json_set(old.artifact, '$.parts[#-1].text', (last ->> 'text') || (first ->> 'text')),
                    old.artifact), '$.parts')
                UNION ALL
                SELECT value FROM json_each(new.artifact, '$.parts') WHERE key > 0 OR NOT joins))))
        FROM (
            SELECT last, first, coalesce(json_remove(last, '$.text') = json_remove(first, '$.text')
                AND json_remove(first, '$.text', '$.mediaType') = '{}', 0) AS joins
            FROM (SELECT old.artifact -> '$.parts[#-1]' AS last, new.artifact -> '$.parts[0]' AS first)
        )
    ), new.artifact)
    FROM artifacts AS old JOIN updates AS new USING (row, id) WHERE new.step = old.step + 1
),
statuses AS MATERIALIZED (
    SELECT row, number, status ->> 'state' = 'TASK_STATE_SUBMITTED' AS is_input,
        number = max(number) OVER (PARTITION BY row) AS is_last,
        iif(status -> 'message' IS NULL, status, json_set(status,
            '$.message.taskId', ids.line ->> '$.task.id',
            '$.message.contextId', ids.line ->> '$.task.contextId')) AS status
    FROM lines JOIN (SELECT row, line FROM lines WHERE number = 0) AS ids USING (row)
    WHERE status IS NOT NULL
)
SELECT caller, agent, sequence, CAST(task AS TEXT) AS task FROM tasks WHERE NOT direct AND last_piece IS NULL
UNION ALL
SELECT caller, agent, sequence, json_remove(whole,
    iif(whole ->> 'metadata' IS NULL, '$.metadata', '$.absent'),
    iif(whole ->> '$.artifacts[0]' IS NULL, '$.artifacts', '$.absent'))
FROM (SELECT caller, agent, sequence, json_set(line -> 'task',
    '$.status', json((SELECT iif(is_input, json_remove(status, '$.message'), status)
        FROM statuses WHERE row = tasks.rowid AND is_last)),
    '$.artifacts', json((SELECT json_group_array(json(iif(artifact ->> 'metadata' IS NULL, json_remove(artifact, '$.metadata'), artifact)))
        FROM (SELECT artifact FROM artifacts WHERE row = tasks.rowid AND step = steps ORDER BY place))),
    '$.history', json((SELECT json_group_array(json(status -> 'message')) FROM (
        SELECT status FROM statuses
        WHERE row = tasks.rowid AND status -> 'message' IS NOT NULL AND (is_input OR NOT is_last) ORDER BY number))),
    '$.metadata', json((SELECT line -> '$.task.metadata' FROM lines
        WHERE row = tasks.rowid AND line -> '$.task.metadata' IS NOT NULL ORDER BY number DESC))) AS whole
FROM tasks JOIN lines ON row = tasks.rowid AND number = 0 WHERE NOT direct);
