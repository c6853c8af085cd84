"""Signing keys that last for one test run."""

import json
import subprocess
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from pathlib import Path

from harness.certificates import OPENSSL_WAIT_SECONDS

ALGORITHMS = {
    "ES256": ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"],
    "EdDSA": ["-algorithm", "ED25519"],
}
COORDINATE_BYTES = 32


@dataclass(frozen=True)
class Key:
    algorithm: str
    private: Path
    pem: Path
    jwk: Path


def new_key(folder, algorithm, name="key"):
    files = (folder / f"{name}.{suffix}" for suffix in ("pem", "pub", "jwk"))
    key = Key(algorithm, *files)
    _openssl("genpkey", *ALGORITHMS[algorithm], "-out", key.private)
    _openssl("pkey", "-in", key.private, "-pubout", "-out", key.pem)
    der = _openssl("pkey", "-in", key.private, "-pubout", "-outform", "DER")
    key.jwk.write_text(json.dumps(_jwk(algorithm, der)))
    return key


def _jwk(algorithm, der):
    """The DER form of a public key ends with its coordinates."""
    last = _base64(der[-COORDINATE_BYTES:])
    if algorithm == "EdDSA":
        return {"kty": "OKP", "crv": "Ed25519", "x": last}
    first = _base64(der[-2 * COORDINATE_BYTES : -COORDINATE_BYTES])
    return {"kty": "EC", "crv": "P-256", "x": first, "y": last}


def _base64(raw):
    return urlsafe_b64encode(raw).decode().rstrip("=")


def _openssl(*arguments):
    command = ["openssl", *arguments]
    return subprocess.check_output(command, timeout=OPENSSL_WAIT_SECONDS)
