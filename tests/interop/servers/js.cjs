// The scenarios on @a2a-js/sdk: A2A 1.0 over JSON-RPC, REST and gRPC, with push. `--compat` makes it 0.3.
// CommonJS, because only `require` finds packages through NODE_PATH.

const { parseArgs, promisify } = require("node:util");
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

function card(url, grpcAddress, secured, protocolVersion) {
  return AgentCard.fromJSON({
    name: "scenario",
    description: "Plays the scenario that a message names",
    version: "1.0.0",
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: Boolean(secured) },
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [{ id: "play", name: "Play", description: "Plays a scenario", tags: ["test"] }],
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion },
      { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion },
      ...(grpcAddress ? [{ url: grpcAddress, protocolBinding: "GRPC", protocolVersion }] : []),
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

// Takes a port at once, for the card. The service follows when there is a handler.
async function grpcListener(token, compat) {
  const grpc = require("@grpc/grpc-js");
  const { A2AService, grpcService } = require("@a2a-js/sdk/server/grpc");
  const { LegacyA2AService, legacyGrpcService } = require("@a2a-js/sdk/compat/v0_3/server/grpc");
  const requireGrpcToken = (_method, call) => {
    const onReceiveMetadata = (metadata, next) => {
      if (metadata.get("authorization")[0] === `Bearer ${token}`) return next(metadata);
      call.sendStatus({ code: grpc.status.UNAUTHENTICATED, details: "Unauthorized" });
    };
    return new grpc.ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
  };
  const server = new grpc.Server({ interceptors: token ? [requireGrpcToken] : [] });
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  const [definition, service] = compat ? [LegacyA2AService, legacyGrpcService] : [A2AService, grpcService];
  return { address: `127.0.0.1:${port}`, serve: (options) => server.addService(definition, service(options)) };
}

const flags = { token: { type: "string" }, compat: { type: "boolean" }, grpc: { type: "boolean" } };
const { token, compat, grpc: hasGrpc } = parseArgs({ options: flags }).values;
const app = express();
const listener = app.listen(0, "127.0.0.1", async () => {
  const url = `http://127.0.0.1:${listener.address().port}`;
  const overGrpc = hasGrpc ? await grpcListener(token, compat) : undefined;
  const served = card(url, overGrpc?.address, token, compat ? "0.3" : "1.0");
  const extended = async () => ({ ...served, description: "What callers with credentials see" });
  const [eventBuses, webhooks, pushSender] = [];
  const requestHandler = new DefaultRequestHandler(served, new InMemoryTaskStore(), new ScenarioExecutor(), eventBuses, webhooks, pushSender, extended);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: compat } };
  // Left to itself, the SDK serves security schemes in its internal form, with `$case` keys.
  const agentCardProvider = async () => AgentCard.toJSON(await requestHandler.getAgentCard());
  app.use(CARD_PATH, agentCardHandler({ agentCardProvider }));
  if (token) app.use(requireToken(token));
  app.use("/rpc", jsonRpcHandler(options));
  app.use("/rest", restHandler(options));
  overGrpc?.serve(options);
  console.log(`card: ${url}${CARD_PATH}`);
});
