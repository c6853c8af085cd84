"""npm's oidc-provider, as servers/issuer.cjs sets it up."""

import json
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from harness.process import Process
from harness.sdks import SUITE

CLIENT, SECRET = "pi", "s3cret+/:%"
HTTP_WAIT_SECONDS = 30


def resource(algorithm):
    return f"urn:mote:{algorithm}"


class Issuer:
    def __init__(self):
        self._process = Process([SUITE / "peer", "server", "issuer"])
        self.url = self._process.read_line()

    def close(self):
        self._process.stop()

    def tell(self, line):
        self._process.write_line(line)
        return json.loads(self._process.read_line())

    def token(self, algorithm="RS256", scope="agents"):
        form = {"grant_type": "client_credentials", "client_id": CLIENT, "client_secret": SECRET}
        form |= {"scope": scope, "resource": resource(algorithm)}
        request = (f"{self.url}/token", urlencode(form).encode(), HTTP_WAIT_SECONDS)
        with build_opener(ProxyHandler({})).open(*request) as reply:
            return json.load(reply)["access_token"]

    def caller(self, *more):
        """A line of config."""
        keys = [f'issuer = "{self.url}"', 'audience = "mote"', 'scopes = ["agents"]', *more]
        return f"callers.staff.jwt = {{ {', '.join(keys)} }}\n"

    def peer(self, name, url):
        """Lines of config, for a peer that is called by client credentials."""
        keys = f'issuer = "{self.url}", client_id = "{CLIENT}", secret = "{SECRET}"'
        keys += f', scopes = ["agents"], resource = "{resource("ES256")}"'
        return f'peers.{name} = {{ url = "{url}", oauth = {{ {keys} }} }}\n'
