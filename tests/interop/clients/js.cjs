// Drives the client of @a2a-js/sdk; harness/client.py describes the line protocol.
// CommonJS, because only `require` finds packages through NODE_PATH.

const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const a2a = require("@a2a-js/sdk");
const { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } = require("@a2a-js/sdk/client");
const { GrpcTransportFactory } = require("@a2a-js/sdk/client/grpc");
const grpc = require("@grpc/grpc-js");
const offline = require("./js_offline.cjs");

const HTTP_WAIT_MS = 20_000;
const TRANSPORTS = { JSONRPC: JsonRpcTransportFactory, "HTTP+JSON": RestTransportFactory, GRPC: GrpcTransportFactory };
// With it, gRPC has TLS. `fetch` needs it as NODE_EXTRA_CA_CERTS too.
const CA = process.env.DRIVER_CA;
const grpcChannelCredentials = CA && grpc.credentials.createSsl(readFileSync(CA));

const emit = (line) => console.log(JSON.stringify(line));

async function* streamResponses(events) {
  for await (const event of events) yield a2a.StreamResponse.toJSON(event);
}

async function* perform({ url, binding, token, compat, operation, params }, fetchImpl) {
  if (operation in offline) return yield offline[operation](params);
  const legacyCompat = { enabled: compat };
  const factory = new ClientFactory({ transports: [new TRANSPORTS[binding]({ fetchImpl, grpcChannelCredentials, legacyCompat })] });
  // The card's path is resolved as a relative URL, which would drop a last segment.
  const card = await new DefaultAgentCardResolver({ legacyCompat }).resolve(`${url}/`);
  if (compat) card.supportedInterfaces = card.supportedInterfaces.filter((one) => one.protocolVersion.startsWith("0.3"));
  const client = await factory.createFromAgentCard(card);
  const options = {
    signal: AbortSignal.timeout(HTTP_WAIT_MS),
    serviceParameters: token ? { Authorization: `Bearer ${token}` } : {},
  };
  switch (operation) {
    case "card":
      return yield a2a.AgentCard.toJSON(card);
    case "extended_card":
      return yield a2a.AgentCard.toJSON(await client.getAgentCard(options));
    case "send": {
      const reply = await client.sendMessage(a2a.SendMessageRequest.fromJSON(params), options);
      return yield "messageId" in reply
        ? { message: a2a.Message.toJSON(reply) }
        : { task: a2a.Task.toJSON(reply) };
    }
    case "stream": {
      const request = a2a.SendMessageRequest.fromJSON(params);
      return yield* streamResponses(client.sendMessageStream(request, options));
    }
    case "subscribe": {
      const request = a2a.SubscribeToTaskRequest.fromJSON(params);
      return yield* streamResponses(client.resubscribeTask(request, options));
    }
    case "get":
      return yield a2a.Task.toJSON(await client.getTask(a2a.GetTaskRequest.fromJSON(params), options));
    case "cancel": {
      const request = a2a.CancelTaskRequest.fromJSON(params);
      return yield a2a.Task.toJSON(await client.cancelTask(request, options));
    }
    case "list": {
      const request = a2a.ListTasksRequest.fromJSON(params);
      return yield a2a.ListTasksResponse.toJSON(await client.listTasks(request, options));
    }
    case "create_push": {
      const request = a2a.TaskPushNotificationConfig.fromJSON(params);
      const config = await client.createTaskPushNotificationConfig(request, options);
      return yield a2a.TaskPushNotificationConfig.toJSON(config);
    }
    case "get_push": {
      const request = a2a.GetTaskPushNotificationConfigRequest.fromJSON(params);
      const config = await client.getTaskPushNotificationConfig(request, options);
      return yield a2a.TaskPushNotificationConfig.toJSON(config);
    }
    case "list_push": {
      const request = a2a.ListTaskPushNotificationConfigsRequest.fromJSON(params);
      const page = await client.listTaskPushNotificationConfig(request, options);
      return yield a2a.ListTaskPushNotificationConfigsResponse.toJSON(page);
    }
    case "delete_push": {
      const request = a2a.DeleteTaskPushNotificationConfigRequest.fromJSON(params);
      await client.deleteTaskPushNotificationConfig(request, options);
      return yield null;
    }
    default:
      throw new Error(`unknown operation ${operation}`);
  }
}

async function answer(call) {
  // The SDK's errors do not always carry the HTTP status.
  let status = null;
  const watchedFetch = async (...request) => {
    const response = await fetch(...request);
    status = response.ok ? null : response.status;
    return response;
  };
  try {
    for await (const result of perform(call, watchedFetch)) emit({ result });
    emit({ end: true });
  } catch (error) {
    // An error inside a stream is wrapped, with the typed one as its cause.
    const type = (error.cause ?? error).name.replace(/^(JsonRpc|Rest)/, "");
    if (error.transport === "grpc") status = grpc.status[error.status];
    emit({ error: { type, status, message: error.stack } });
  }
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) await answer(JSON.parse(line));
}

main();
