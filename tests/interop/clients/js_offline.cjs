// The operations of @a2a-js/sdk that call no server.

const { createPrivateKey, createPublicKey } = require("node:crypto");
const a2a = require("@a2a-js/sdk");

// The SDK notes each bad signature on stdout, which carries the line protocol.
console.debug = console.error;

module.exports = {
  notification: ({ body }) => a2a.StreamResponse.toJSON(a2a.StreamResponse.fromJSON(body)),

  sign({ card, key, algorithm }) {
    const header = { alg: algorithm, kid: "test", typ: "JOSE" };
    return a2a.generateAgentCardSignature(createPrivateKey(key), header)(card);
  },

  async verify({ card, key }) {
    await a2a.verifyAgentCardSignature(async () => createPublicKey(key))(card);
    return true;
  },
};
