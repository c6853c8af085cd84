// The benchmark's agent on the official JavaScript SDK. Usage: js-sdk.cjs HOST:PORT [CERT KEY]
// It echoes in one event. `chunks COUNT LEAD PAUSE` streams instead, as in rust-sdk/src/chunks.rs.

const { readFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const express = require("express");
const { AgentCard, Artifact, TaskState } = require("@a2a-js/sdk");
const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = require("@a2a-js/sdk/server");
const { UserBuilder, jsonRpcHandler } = require("@a2a-js/sdk/server/express");

const CHUNK = Artifact.fromJSON({ artifactId: "output", parts: [{ text: "A few more words. " }] });
const COMPLETED = { state: TaskState.TASK_STATE_COMPLETED };

async function execute({ taskId, contextId, userMessage }, bus) {
  const task = { id: taskId, contextId, history: [userMessage], artifacts: [] };
  const script = /^chunks (\d+) (\d+) (\d+)$/.exec(userMessage.parts[0].content.value);
  if (!script) {
    const artifacts = [{ ...CHUNK, parts: userMessage.parts }];
    bus.publish(AgentEvent.task({ ...task, status: COMPLETED, artifacts }));
    return bus.finished();
  }
  const [count, lead, pause] = script.slice(1).map(Number);
  bus.publish(AgentEvent.task({ ...task, status: { state: TaskState.TASK_STATE_WORKING } }));
  for (let index = 0; index < count; index++) {
    const wait = index ? pause : lead;
    if (wait) await sleep(wait);
    const artifact = { ...CHUNK, parts: [...CHUNK.parts] };
    bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append: index > 0 }));
  }
  bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: COMPLETED }));
  bus.finished();
}

const [listen, cert, key] = process.argv.slice(2);
const [host, port] = listen.split(":");
const card = AgentCard.fromJSON({
  name: "echo",
  capabilities: { streaming: true },
  supportedInterfaces: [{ url: "/a2a", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute });
const app = express();
// The SDK's own parser stops at 100 kB.
app.use(express.json({ limit: "8mb" }));
app.use("/a2a", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
const server = cert
  ? require("node:https").createServer({ cert: readFileSync(cert), key: readFileSync(key) }, app)
  : require("node:http").createServer(app);
server.listen(Number(port), host, () => console.log(`card: http://${host}:${server.address().port}/`));
