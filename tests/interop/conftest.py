"""Runs each test once for every SDK's client and every binding."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from uuid import uuid4

import pytest

from harness.client import Client, Drivers
from harness.receiver import Receiver
from harness.sdks import ALL_BINDINGS, COMPAT, VERSIONS
from harness.server import rust_server, scenario_server


def pytest_addoption(parser):
    parser.addoption(
        "--server",
        choices=["mote", *VERSIONS],
        default="mote",
        help="the server to test; an SDK's server checks the suite itself",
    )
    parser.addoption("--binding", choices=ALL_BINDINGS, action="append", help="may be repeated")
    parser.addoption("--slow", action="store_true", help="run the whole gRPC matrix")


def pytest_generate_tests(metafunc):
    if "connect" not in metafunc.fixturenames:
        return
    server = metafunc.config.getoption("server")
    sdks = [sdk for sdk in VERSIONS if server == "mote" or VERSIONS[sdk] == VERSIONS[server]]
    if metafunc.definition.get_closest_marker("needs_1_0"):
        sdks = [sdk for sdk in sdks if VERSIONS[sdk] == "1.0"]
    metafunc.parametrize("sdk", sdks)
    metafunc.parametrize("binding", metafunc.config.getoption("binding") or ALL_BINDINGS)


def is_wanted(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    calls_grpc = params.get("transport") == "grpc"
    # The Rust SDK's server is built without gRPC.
    if calls_grpc and params.get("server") == "rust":
        return False
    is_slow = item.get_closest_marker("slow") or (calls_grpc and params.get("server") in COMPAT)
    return item.config.getoption("slow") or not is_slow


def pytest_collection_modifyitems(items):
    items[:] = filter(is_wanted, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("mote_only") and item.config.getoption("server") != "mote":
        pytest.skip("checks mote's own behaviour")


@pytest.fixture(scope="session")
def drivers():
    by_sdk = {sdk: Drivers(sdk) for sdk in VERSIONS}
    yield by_sdk
    for pool in by_sdk.values():
        pool.close()


@pytest.fixture
def connect(drivers, sdk, binding):
    """Makes a client for a URL, with an optional token."""
    return partial(Client, drivers[sdk], binding=binding)


@pytest.fixture(scope="session")
def scenario_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scenario")


@pytest.fixture(scope="session")
def scenario_url(pytestconfig, scenario_folder, receiver):
    server = pytestconfig.getoption("server")
    with scenario_server(server, scenario_folder, receiver=receiver, grpc=True) as url:
        yield url


@pytest.fixture(scope="session")
def sdk_url(scenario_folder):
    """Gives the URL of an SDK's server, which is started on first use."""
    with ExitStack() as running:

        @cache
        def url(name):
            if name == "rust":
                return running.enter_context(rust_server(scenario_folder))
            return running.enter_context(scenario_server(name, scenario_folder, grpc=True))

        yield url


@pytest.fixture
def client(connect, scenario_url):
    return connect(scenario_url)


@pytest.fixture(scope="session")
def receiver():
    receiver = Receiver()
    yield receiver
    receiver.stop()


@dataclass(frozen=True)
class Gate:
    """Keeps a task working until the test lets it go, so that no test depends on timing."""

    file: Path

    @property
    def prompt(self):
        return f"wait {self.file.name}"

    def open(self):
        self.file.touch()


@pytest.fixture
def gate(scenario_folder):
    gate = Gate(scenario_folder / str(uuid4()))
    yield gate
    gate.open()
