import functools
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("c2f", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("c2f")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data, which is not part of the repository."""
    folder = Path(os.environ.get("C2F_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public test data is absent; name its folder in C2F_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def made_task(request, tmp_path_factory):
    """Makes the task of a pair in ``pairs.py``, or of a public one, once."""
    from pairs import PAIRS, export

    import c2f

    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        if name in PAIRS:
            files = export(PAIRS[name](), folder)
        else:
            source = request.getfixturevalue("shared_data") / "parts" / name
            files = source / "moving.obj", source / "fixed.obj"
        return c2f.load_task(c2f.new_task(folder / name, *files).task.folder)

    return make
