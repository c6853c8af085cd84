// npm's oidc-provider on loopback. It prints its URL, and answers each line of stdin with one:
//   rotate              replaces all its keys
//   approve CODE USER   does what a person does at the device flow's page
//   pem ALGORITHM       gives that key's public half, as a JSON string
// A token's algorithm is the one that its resource names: urn:mote:ALGORITHM.

const { createPublicKey, generateKeyPairSync, randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");

const SCOPES = "agents other";
const CLIENTS = [
  { client_id: "pi", client_secret: "s3cret+/:%", grant_types: ["client_credentials"] },
  {
    client_id: "cli",
    token_endpoint_auth_method: "none",
    grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
  },
].map((client) => ({ ...client, redirect_uris: [], response_types: [] }));

function newKeys() {
  const kinds = [["rsa", { modulusLength: 2048 }], ["ec", { namedCurve: "P-256" }], ["ed25519"]];
  const pairs = kinds.map(([kind, options]) => generateKeyPairSync(kind, options));
  return pairs.map(({ privateKey }) => ({ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }));
}

function settings(keys) {
  const getResourceServerInfo = (_, resource) => ({
    scope: SCOPES,
    audience: "mote",
    accessTokenFormat: "jwt",
    jwt: { sign: { alg: resource.split(":").pop() } },
  });
  return {
    clients: CLIENTS,
    jwks: { keys },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    issueRefreshToken: () => true,
    expiresWithSession: () => false,
    ttl: { AccessToken: 600, ClientCredentials: 600, DeviceCode: 600, Grant: 600, RefreshToken: 600 },
    features: {
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: { enabled: true, getResourceServerInfo },
    },
  };
}

async function approve(provider, userCode, accountId) {
  const code = await provider.DeviceCode.findByUserCode(userCode.replace("-", ""));
  const { resource, scope } = code.params;
  const grant = new provider.Grant({ accountId, clientId: code.clientId });
  grant.addResourceScope(resource, scope);
  await Object.assign(code, { accountId, resource, scope, grantId: await grant.save() }).save();
}

async function main() {
  // Its notices would pass for answers.
  console.info = console.error;
  const { Provider } = await import(pathToFileURL(require.resolve("oidc-provider")));
  let keys, provider, answer;
  const server = createServer((request, response) => answer(request, response));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  let adapter;
  const commands = {
    rotate() {
      keys = newKeys();
      provider = new Provider(url, { ...settings(keys), adapter });
      answer = provider.callback();
    },
    approve: (code, user) => approve(provider, code, user),
    pem(algorithm) {
      const key = keys[["RS256", "ES256", "EdDSA"].indexOf(algorithm)];
      return createPublicKey({ key, format: "jwk" }).export({ format: "pem", type: "spki" });
    },
  };
  commands.rotate();
  // Grants and refresh tokens outlast a rotation.
  const first = provider;
  adapter = (model) => first[model].adapter;
  console.log(url);
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, ...words] = line.split(" ");
    console.log(JSON.stringify((await commands[command](...words)) ?? null));
  }
  process.exit();
}

main();
