// The scenarios on @a2a-js/sdk: A2A 1.0 over JSON-RPC and REST, with push. `--compat` makes it 0.3.
// CommonJS, because only `require` finds packages through NODE_PATH.

const { parseArgs } = require("node:util");
const express = require("express");
const { AgentCard, Message, StreamResponse, Task } = require("@a2a-js/sdk");
const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = require("@a2a-js/sdk/server");
const { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } = require("@a2a-js/sdk/server/express");
const { playTurn } = require("./turn.cjs");

const CARD_PATH = "/.well-known/agent-card.json";
const SECURITY = {
  securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { bearer: {} } }],
};

class ScenarioExecutor {
  #running = new Map();

  async execute({ taskId, contextId, userMessage, task }, bus) {
    const turn = new AbortController();
    this.#running.set(taskId, turn);
    const message = Message.toJSON(userMessage);
    for await (const event of playTurn({ taskId, contextId }, message, task && Task.toJSON(task), turn.signal)) {
      const { $case, value } = StreamResponse.fromJSON(event).payload;
      bus.publish(AgentEvent[$case](value));
    }
    this.#running.delete(taskId);
    bus.finished();
  }

  async cancelTask(taskId, bus) {
    const turn = this.#running.get(taskId);
    if (turn) return turn.abort();
    // The task is waiting for input, so there is no turn to report its end.
    const status = { state: "TASK_STATE_CANCELED" };
    const { value } = StreamResponse.fromJSON({ statusUpdate: { taskId, status } }).payload;
    bus.publish(AgentEvent.statusUpdate(value));
    bus.finished();
  }
}

function card(url, secured, protocolVersion) {
  return AgentCard.fromJSON({
    name: "scenario",
    description: "Plays the scenario that a message names",
    version: "1.0.0",
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [{ id: "play", name: "Play", description: "Plays a scenario", tags: ["test"] }],
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion },
      { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion },
    ],
    ...(secured ? SECURITY : {}),
  });
}

function requireToken(token) {
  return (request, response, next) => {
    if (request.get("Authorization") === `Bearer ${token}`) return next();
    response.set("WWW-Authenticate", "Bearer").sendStatus(401);
  };
}

const { token, compat } = parseArgs({ options: { token: { type: "string" }, compat: { type: "boolean" } } }).values;
const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${listener.address().port}`;
  const served = card(url, token, compat ? "0.3" : "1.0");
  const requestHandler = new DefaultRequestHandler(served, new InMemoryTaskStore(), new ScenarioExecutor());
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: compat } };
  // Left to itself, the SDK serves security schemes in its internal form, with `$case` keys.
  const agentCardProvider = async () => AgentCard.toJSON(await requestHandler.getAgentCard());
  app.use(CARD_PATH, agentCardHandler({ agentCardProvider }));
  if (token) app.use(requireToken(token));
  app.use("/rpc", jsonRpcHandler(options));
  app.use("/rest", restHandler(options));
  console.log(`card: ${url}${CARD_PATH}`);
});
