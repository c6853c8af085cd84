// Runs scenario.py for the JS server as mote would, giving whole 1.0 events.

const { spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

const SCENARIO = join(__dirname, "..", "scenario.py");

const statusUpdate = (state) => ({ statusUpdate: { status: { state } } });
const agentMessage = (message, ids) => ({ messageId: randomUUID(), role: "ROLE_AGENT", ...ids, ...message });

function filledIn(event, ids) {
  const [[kind, body]] = Object.entries(event);
  if (body.artifact) body.artifact.artifactId ??= randomUUID();
  if (body.status) body.status.timestamp = new Date().toISOString();
  if (body.status?.message) body.status.message = agentMessage(body.status.message, ids);
  return { [kind]: { ...ids, ...body } };
}

// The script's lines, then a status unless it succeeded.
async function* scriptEvents(message, task, canceled) {
  const child = spawn("python3", [SCENARIO], { stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  canceled.addEventListener("abort", () => child.kill());
  child.stdin.end(`${JSON.stringify({ message, task })}\n`);
  for await (const line of createInterface({ input: child.stdout })) yield JSON.parse(line);
  const [code] = await exit;
  if (code !== 0) yield statusUpdate(canceled.aborted ? "TASK_STATE_CANCELED" : "TASK_STATE_FAILED");
}

// The events of one turn. `storedTask` is undefined on a task's first.
async function* playTurn(ids, message, storedTask, canceled) {
  const { taskId: id, contextId } = ids;
  const status = { state: "TASK_STATE_SUBMITTED" };
  const task = { id, contextId, history: [message], ...storedTask, status };
  const opening = [{ task }, filledIn(statusUpdate("TASK_STATE_WORKING"), ids)];
  for await (const event of scriptEvents(message, task, canceled)) {
    if (event.message) return yield { message: agentMessage(event.message, { contextId }) };
    yield* opening.splice(0);
    yield filledIn(event, ids);
    // Each status that the script reports ends its turn.
    if (event.statusUpdate) return;
  }
  yield filledIn(statusUpdate("TASK_STATE_COMPLETED"), ids);
}

module.exports = { playTurn };
