"""A pytest plugin for the 0.3 kit, which cannot read the `HOST:PORT` that the SDKs need."""

from tck.transport.grpc_client import GRPCClient

start = GRPCClient.__init__


def start_with_scheme(client, base_url, *arguments, **options):
    start(client, f"grpc://{base_url}", *arguments, **options)


GRPCClient.__init__ = start_with_scheme
