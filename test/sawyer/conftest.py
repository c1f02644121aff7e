from contextlib import ExitStack, closing

import pytest
from wire import Peers, Wire

from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell


@pytest.fixture
def cell():
    return Cell(load_task("square_0.5mm"), Settings(), 3)


@pytest.fixture
def peers(request, tmp_path):
    with closing(Peers(tmp_path, **getattr(request, "param", {}))) as started:
        yield started


@pytest.fixture
def connect(peers, cell):
    """Makes a `Wire` that has not started, and closes it at the end."""
    with ExitStack() as stack:

        def make(**options):
            wire = Wire(peers, cell, **options)
            stack.callback(wire.sawyer.close)
            return wire

        yield make


@pytest.fixture
def wire(connect):
    return connect().start()
