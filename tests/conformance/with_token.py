"""A pytest plugin that logs a kit in, for neither has an option to send credentials."""

import os

import grpc
import httpx

CREDENTIAL = f"Bearer {os.environ['KIT_TOKEN']}"
send = httpx.Client.send
insecure_channel = grpc.insecure_channel


def send_with_token(client, request, **options):
    request.headers.setdefault("Authorization", CREDENTIAL)
    return send(client, request, **options)


class AddToken(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    def intercept_unary_unary(self, proceed, details, request):
        metadata = [*(details.metadata or ()), ("authorization", CREDENTIAL)]
        return proceed(details._replace(metadata=metadata), request)

    intercept_unary_stream = intercept_unary_unary


def channel_with_token(*arguments, **options):
    return grpc.intercept_channel(insecure_channel(*arguments, **options), AddToken())


httpx.Client.send = send_with_token
grpc.insecure_channel = channel_with_token
