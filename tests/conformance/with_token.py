"""A pytest plugin that logs a kit in, for neither has an option to send credentials."""

import os

import httpx

send = httpx.Client.send


def send_with_token(client, request, **options):
    request.headers.setdefault("Authorization", f"Bearer {os.environ['KIT_TOKEN']}")
    return send(client, request, **options)


httpx.Client.send = send_with_token
