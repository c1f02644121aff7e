"""Hand-eye files of other tools. Each whole one maps the camera point (0.01, 0, 0.2) to (0.05, -0.02, 0.22)."""

import numpy as np
import pytest
from click.testing import CliRunner

from c2f.cli import main
from c2f.drivers.calibration.file import Calibration
from c2f.drivers.calibration.importing import import_calibration
from c2f.errors import C2FError
from c2f.files import load_yaml
from c2f.geometry.pose import apply

HALF = "0.7071067811865476"
EASY2 = f"""parameters:
  name: wrist
  calibration_type: eye_in_hand
  robot_base_frame: base
  robot_effector_frame: right_hand
  tracking_base_frame: camera_color_optical_frame
  tracking_marker_frame: tag
transform:
  translation:
    x: 0.05
    y: -0.03
    z: 0.02
  rotation:
    x: 0.0
    y: 0.0
    z: {HALF}
    w: {HALF}
"""
_EASY_NUMBERS = f"transformation:\n  qw: {HALF}\n  qx: 0.0\n  qy: 0.0\n  qz: {HALF}\n  x: 0.05\n  y: -0.03\n  z: 0.02\n"
EASY = (
    "parameters:\n  eye_on_hand: true\n  robot_base_frame: base\n  robot_effector_frame: right_hand\n"
    f"  tracking_base_frame: camera_color_optical_frame\n{_EASY_NUMBERS}"
)
OLD_EASY = (
    "eye_on_hand: true\nrobot_effector_frame: /right_hand\n"
    f"tracking_base_frame: /camera_color_optical_frame\n{_EASY_NUMBERS}"
)
MOVEIT = """<launch>
  <!-- xyz="0.05 -0.03 0.02" rpy="9 9 9" -->
  <node pkg="tf2_ros" type="static_transform_publisher" name="wrist_cam"
      args="0.05 -0.03 0.02   0 0 0.707107 0.707107 right_hand camera_color_optical_frame" />
</launch>
"""
_FLAGS = (
    "--frame-id right_hand --child-frame-id camera_color_optical_frame --x 0.05 --y -0.03 --z 0.02 "
    "--qx 0 --qy 0 --qz 0.707107 --qw 0.707107"
)
_LINES = _FLAGS.replace(" --", "\n        --")
MOVEIT2_XML = f"""<!-- EYE-IN-HAND: right_hand -> camera_color_optical_frame -->
<launch>
  <node pkg="tf2_ros" exec="static_transform_publisher" args="
        {_LINES}
  " />
  <!-- roll 9 -->
</launch>
"""
MOVEIT2_YAML = f"""# EYE-IN-HAND: right_hand -> camera_color_optical_frame
launch:
  - node:
      pkg: tf2_ros
      exec: static_transform_publisher
      args:
        "
        {_LINES}
        "
        # --roll 9
"""
MOVEIT2_PY = f'''""" EYE-IN-HAND: right_hand -> camera_color_optical_frame """
from launch import LaunchDescription
from launch_ros.actions import Node

raise SystemExit("this file was executed")

def generate_launch_description() -> LaunchDescription:
    nodes = [
        Node(
            package="tf2_ros",
            executable="static_transform_publisher",
            arguments={_FLAGS.split()},
            # "--roll", "9",
        ),
    ]
    return LaunchDescription(nodes)
'''
FILES = {
    "easy2.calib": EASY2,
    "easy.yaml": EASY,
    "old_easy.yaml": OLD_EASY,
    "moveit.launch": MOVEIT,
    "moveit2.launch.xml": MOVEIT2_XML,
    "moveit2.launch.yaml": MOVEIT2_YAML,
    "moveit2.launch.py": MOVEIT2_PY,
}


def run(tmp_path, data, *options):
    source, out = tmp_path / "theirs", tmp_path / "ours.yaml"
    source.write_bytes(data.encode() if isinstance(data, str) else data)
    return CliRunner().invoke(main, ["calibrate", "import", str(source), "--out", str(out), *options]), out


def mapped(calibration):
    return apply(calibration.hand_from_camera.matrix, np.array([0.01, 0, 0.2]))


def launch(arguments):
    return f'<launch><node pkg="tf2_ros" type="static_transform_publisher" args="{arguments}"/></launch>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_pose(tmp_path, name, encoding):
    text = FILES[name] if encoding == "utf-8" else FILES[name].replace("\n", "\r\n")
    result, out = run(tmp_path, text.encode(encoding))
    assert result.exit_code == 0, result.output
    assert mapped(load_yaml(Calibration, out)) == pytest.approx((0.05, -0.02, 0.22), abs=1e-6)
    assert "right_hand -> camera_color_optical_frame" in result.output
    assert "x +50.0, y -30.0, z +20.0 mm" in result.output and "looks along" in result.output


@pytest.mark.parametrize(
    ("arguments", "options", "arm", "point"),
    [
        ("0.05 -0.03 -0.11562 0 0 0.707107 0.707107 right_gripper_tip wrist_color_optical_frame", (), "sawyer", None),
        ("0.03 0.05 -0.02 0 0 -0.707107 0.707107 camera_color_optical_frame right_hand", (), "sawyer", None),
        ("0.05 -0.03 0.02 0 0 0.707107 0.707107 tool0 camera_color_optical_frame 100", (), "ur5e", None),
        # camera_link looks along its x, and the D435's colour imager is 15 mm along its y.
        ("0.1 0 0 0 0 0 1 right_hand camera_link", (), "sawyer", (0.3, 0.005, 0)),
        ("0.1 0 0 0 0 0 1 right_hand camera_link", ("--camera", "d405"), "sawyer", (0.3, -0.01, 0)),
        ("0.1 0 0 0 0 0 1 right_hand camera_depth_optical_frame", (), "sawyer", (0.095, 0, 0.2)),
        # A UR's flange has its x where tool0 has its z.
        ("0.1 0 0 0 0 0 1 flange camera_color_frame", (), "ur5e", (-0.01, 0, 0.3)),
    ],
)
def test_frame_names_are_honoured(tmp_path, arguments, options, arm, point):
    result, out = run(tmp_path, launch(arguments), *options)
    assert result.exit_code == 0, result.output
    calibration = load_yaml(Calibration, out)
    assert calibration.arm == arm
    assert mapped(calibration) == pytest.approx(point or (0.05, -0.02, 0.22), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EASY2.replace("eye_in_hand", "eye_on_base"), "fixed camera"),
        (EASY.replace("true", "false"), "fixed camera"),
        (MOVEIT.replace("right_hand", "base"), "fixed camera"),
        (MOVEIT2_PY.replace("EYE-IN", "EYE-TO"), "fixed camera"),
        (MOVEIT.replace("right_hand", "right_l5"), "unknown robot frame 'right_l5'"),
        (MOVEIT.replace("camera_color_optical_frame", "right_hand_camera"), "unknown camera frame"),
        (EASY2.replace("x: 0.05", "x: 50"), "millimetres"),
        (EASY2.replace("x: 0.05", "x: 0.9"), "impossible"),
        (launch("0 0 0 0 0 0 1 right_hand camera_color_optical_frame"), "inside the wrist"),
        (EASY2.replace("x: 0.05", "x: .nan"), "not a finite number"),
        (EASY2.replace("x: 0.05", "x: 0,05"), "x as '0,05'"),
        (EASY2.replace(f"w: {HALF}", "w: 0.2"), "quaternion of length"),
        (MOVEIT2_PY.replace("'0.05'", "str(x)"), "computes its arguments"),
        (MOVEIT.replace("</launch>", MOVEIT.removeprefix("<launch>")), "has 2 static_transform_publisher"),
        (EASY2 + "x: !!python/object/apply:os.getpid []\n", "not valid YAML"),
        ("", "empty"),
        ("#" * 70_000, "limit"),
        (bytes(range(256)), "not valid YAML"),
    ],
    ids=lambda value: value if len(value) < 40 else "file",
)
def test_a_wrong_file_is_refused_with_its_cause_and_nothing_is_written(tmp_path, text, cause):
    result, out = run(tmp_path, text)
    assert result.exit_code == 1 and cause in result.output
    assert not out.exists()


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_off_anywhere_is_refused_or_read_rightly(tmp_path, name):
    source = tmp_path / name
    for end in range(len(FILES[name])):
        source.write_text(FILES[name][:end])
        try:
            calibration, _ = import_calibration(source)
        except C2FError:
            continue
        assert mapped(calibration) == pytest.approx((0.05, -0.02, 0.22), abs=1e-4), FILES[name][:end]
