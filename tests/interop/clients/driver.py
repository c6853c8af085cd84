"""The line protocol of the Python drivers; harness/client.py describes it."""

import asyncio
import json
import os
import ssl
import sys
from pathlib import Path

import grpc
import httpx

HTTP_WAIT_SECONDS = 20
# Loading the usual root certificates for each call is slow, so TLS needs a CA of the test's own.
TRUST = "DRIVER_CA" in os.environ and ssl.create_default_context(cafile=os.environ["DRIVER_CA"])


def emit(line):
    print(json.dumps(line), flush=True)


def grpc_channel(address, interceptors=None):
    options = [("grpc.enable_http_proxy", 0)]
    if not TRUST:
        return grpc.aio.insecure_channel(address, options, interceptors=interceptors)
    trust = grpc.ssl_channel_credentials(Path(os.environ["DRIVER_CA"]).read_bytes())
    return grpc.aio.secure_channel(address, trust, options, interceptors=interceptors)


def status_of(error):
    """The HTTP status or gRPC code behind an SDK's error, if there is one."""
    while error is not None:
        if isinstance(error, httpx.HTTPStatusError):
            return error.response.status_code
        if isinstance(error, grpc.aio.AioRpcError):
            return error.code().name
        error = error.__cause__
    return None


async def answer(call, perform, error_type):
    try:
        async with httpx.AsyncClient(
            timeout=HTTP_WAIT_SECONDS, trust_env=False, verify=TRUST
        ) as http:
            async for result in perform(call, http):
                emit({"result": result})
    except Exception as error:
        failure = {"type": error_type(error), "status": status_of(error), "message": repr(error)}
        emit({"error": failure})
    else:
        emit({"end": True})


def serve_calls(perform, error_type):
    """Answers each line of stdin with the results of `perform(call, http)`."""
    # grpcio keeps to the first event loop that it meets.
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            runner.run(answer(json.loads(line), perform, error_type))
