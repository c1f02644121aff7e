import ast
from pathlib import Path

import pytest

import c2f

ROOT = Path(c2f.__file__).parent
LAYERS = ["geometry", "parts", "perception", "control", "sim", "learning", "drivers", "nodes", "bench", "cli"]
HOMES = {"rclpy": {"nodes"}, "c2f_msgs": {"nodes"}, "torch": {"learning"}, "mujoco": {"sim"}}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    files = list((ROOT / layer).rglob("*.py"))
    assert files
    for path in files:
        for top, *rest in imports(path):
            if top == "c2f" and rest and rest[0] in LAYERS:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports c2f.{rest[0]}"
            homes = {"nodes"} if top.endswith(("_msgs", "_srvs")) else HOMES.get(top)
            assert homes is None or layer in homes, f"{path} imports {top}"
