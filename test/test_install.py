"""What a wheel holds is enough to run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
RUN = """
import sys
import c2f.cli
print(c2f.__file__)
c2f.cli.main(["run", "square_0.5mm", "--method", "policy", "--seed", "1", "--no-report"], standalone_mode=False)
assert not {"torch", "rclpy"} & sys.modules.keys()
"""


def test_the_wheel_seats_with_its_own_model_and_no_torch_or_ros(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "src/c2f", source / "src/c2f", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", source)
    install = "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, source
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.rmtree(source)
    env = os.environ | {"PYTHONPATH": str(site)}
    ran = subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ran.returncode == 0 and str(site) in ran.stdout and "SEATED" in ran.stdout, ran.stdout + ran.stderr
