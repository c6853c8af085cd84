"""What the Python servers share: a listener, the bearer check and the card's common fields."""

import argparse
import socket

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


def serve(build_app):
    """Serves `build_app(url, secured, compat)` on a free loopback port."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--token", help="the bearer token that callers must send")
    parser.add_argument("--tls", nargs=2, metavar=("CERT", "KEY"), help="serve HTTPS")
    parser.add_argument("--compat", action="store_true", help="offer only 0.3, on any SDK")
    options = parser.parse_args()
    token, (cert, key) = options.token, options.tls or (None, None)
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"{'https' if cert else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    app = build_app(url, secured=bool(token), compat=options.compat)
    config = uvicorn.Config(
        require_token(app, token) if token else app,
        log_level="warning",
        ssl_certfile=cert,
        ssl_keyfile=key,
        timeout_graceful_shutdown=SHUTDOWN_WAIT_SECONDS,
    )
    print(f"card: {url}/.well-known/agent-card.json", flush=True)
    uvicorn.Server(config).run([listener])
