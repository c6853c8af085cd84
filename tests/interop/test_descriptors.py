"""Holds mote's tables of protobuf fields to the Python SDK's descriptors."""

import json
import subprocess

import pytest

from harness.sdks import SUITE

PYTHON = SUITE.parent.parent / "target/interop/python1/bin/python"
CHECK_WAIT_SECONDS = 120


@pytest.mark.mote_only
@pytest.mark.parametrize("version", ["1.0", "0.3"])
@pytest.mark.parametrize("check", ["replies", "requests", "round_trip"])
def test_every_field_crosses_grpc(check, version, scenario_url):
    command = [PYTHON, "-m", "descriptors.compare", check, version, scenario_url]
    rows = json.loads(subprocess.check_output(command, cwd=SUITE, timeout=CHECK_WAIT_SECONDS))
    assert rows
    for method, expected, found in rows:
        assert found == expected, method
