"""What the Python servers share: the listeners, the bearer check and the card's common fields."""

import argparse
import socket
from pathlib import Path

import grpc
import uvicorn
from starlette.responses import PlainTextResponse

SHUTDOWN_WAIT_SECONDS = 2
RPC_PATH = "/rpc"
REST_PATH = "/rest"
CARD = {
    "name": "scenario",
    "description": "Plays the scenario that a message names",
    "version": "1.0.0",
    "capabilities": {"streaming": True, "pushNotifications": True},
    "defaultInputModes": ["*/*"],
    "defaultOutputModes": ["*/*"],
    "skills": [{"id": "play", "name": "Play", "description": "Plays a scenario", "tags": ["test"]}],
}
EXTENDED = {"description": "What callers with credentials see"}


def require_token(app, token):
    credential = (b"authorization", f"Bearer {token}".encode())

    async def guarded(scope, receive, send):
        public = scope["type"] != "http" or scope["path"].startswith("/.well-known/")
        if public or credential in scope["headers"]:
            await app(scope, receive, send)
        else:
            refusal = PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)

    return guarded


class RequireGrpcToken(grpc.aio.ServerInterceptor):
    def __init__(self, token):
        self.credential = ("authorization", f"Bearer {token}")

    async def intercept_service(self, proceed, details):
        async def refuse(_request, context):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Unauthorized")

        if self.credential in details.invocation_metadata:
            return await proceed(details)
        return grpc.unary_unary_rpc_method_handler(refuse)


def grpc_listener(token, cert, key):
    """Returns a server that is not yet started, and its address."""
    server = grpc.aio.server(interceptors=[RequireGrpcToken(token)] if token else [])
    if cert:
        identity = grpc.ssl_server_credentials([(Path(key).read_bytes(), Path(cert).read_bytes())])
        port = server.add_secure_port("127.0.0.1:0", identity)
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    return server, f"127.0.0.1:{port}"


async def serve(build_app):
    """Serves `build_app(url, secured, compat, grpc_server, grpc_address)` on loopback."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--token", help="the bearer token that callers must send")
    parser.add_argument("--tls", nargs=2, metavar=("CERT", "KEY"), help="serve HTTPS")
    parser.add_argument("--compat", action="store_true", help="offer only 0.3, on any SDK")
    parser.add_argument("--grpc", action="store_true", help="serve gRPC too, on another port")
    options = parser.parse_args()
    token, (cert, key) = options.token, options.tls or (None, None)
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"{'https' if cert else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    grpc_server, grpc_address = grpc_listener(token, cert, key) if options.grpc else (None, None)
    app = build_app(url, bool(token), options.compat, grpc_server, grpc_address)
    if grpc_server:
        await grpc_server.start()
    config = uvicorn.Config(
        require_token(app, token) if token else app,
        log_level="warning",
        ssl_certfile=cert,
        ssl_keyfile=key,
        timeout_graceful_shutdown=SHUTDOWN_WAIT_SECONDS,
    )
    print(f"card: {url}/.well-known/agent-card.json", flush=True)
    await uvicorn.Server(config).serve([listener])
