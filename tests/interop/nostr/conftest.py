"""Each test has a node and a relay of its own."""

from contextlib import closing

import pytest
from buzz import Buzz
from node import Node
from people import AGENT
from real import RealRelay


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    node.kill()
    log = node.read("log")
    # pytest shows it beside a failure.
    print(log)
    assert not [word for word in (AGENT.secret, AGENT.nsec, "panicked") if word in log]


@pytest.fixture
def relay():
    with closing(RealRelay()) as relay:
        yield relay


@pytest.fixture
def buzz():
    with closing(Buzz()) as buzz:
        yield buzz
