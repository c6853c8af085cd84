# pytest and the interop harness are not where mypy looks.
# mypy: disable-error-code="import-not-found, untyped-decorator"
"""One board serves every test, so its stack's high-water mark covers them all."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from caller import Caller, connect, reading, report
from emulator import Board, booted

from harness.client import Client, Drivers
from harness.sdks import BINDINGS


@pytest.fixture(scope="session")
def session_board(tmp_path_factory: Any) -> Iterator[Board]:
    with booted(tmp_path_factory.mktemp("board")) as board:
        yield board
        with closing(connect(board)) as caller:
            peak = reading(caller.send(report()))["stackPeak"]
        Path(os.environ["STACK_PEAK_FILE"]).write_text(f"{peak}\n")


@pytest.fixture
def board(session_board: Board) -> Iterator[Board]:
    """Cancels the watches that a test leaves running."""
    yield session_board
    with closing(connect(session_board)) as caller:
        for task in caller.call("ListTasks", status="TASK_STATE_WORKING")["tasks"]:
            caller.call("CancelTask", id=task["id"])


@pytest.fixture
def caller(board: Board) -> Iterator[Caller]:
    with closing(connect(board)) as caller:
        yield caller


@pytest.fixture(scope="session", params=["python1", "python03"])
def drivers(request: Any) -> Iterator[Any]:
    with closing(Drivers(request.param)) as drivers:
        yield drivers


@pytest.fixture(params=BINDINGS)
def sdk(request: Any, drivers: Any, board: Board) -> Any:
    """Each official Python client, over each binding."""
    return Client(drivers, board.url, request.param)
