"""The coarse planner with MoveIt's collision checks, in place of the straight one. Needs moveit_py, Jazzy or later."""

import os
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from moveit.planning import MoveItPy, PlanRequestParameters
from moveit_configs_utils import MoveItConfigsBuilder
from std_msgs.msg import Header

from c2f.control.stage import Stage, StageGoal
from c2f.drivers.detour import DetourStage
from c2f.drivers.hardware import load_hardware
from c2f.errors import C2FError
from c2f.files import CONFIG_DIR
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array
from c2f.nodes import encode
from c2f.nodes.base import run
from c2f.nodes.stage_node import StageNode

_PLANNERS = "straight", "around"  # Blocks of moveit_py.yaml, in the order tried.
_kept: list[MoveItPy] = []  # Destroying a MoveItPy can crash, so the process ends with it alive.


class MoveItPlannerNode(StageNode):
    """Plans only: the path is run through the supervisor, like any other."""

    def __init__(self) -> None:
        super().__init__("move")
        path = Path(self.option("hardware", ""))
        entry = load_hardware(path).moveit
        if entry is None:
            raise C2FError(f"{path} has no 'moveit' section.")
        builder = MoveItConfigsBuilder(entry.robot, package_name=entry.package)
        builder.planning_pipelines(pipelines=["ompl", "pilz_industrial_motion_planner"])
        builder.moveit_cpp(file_path=str(CONFIG_DIR / "hardware" / "moveit_py.yaml"))
        self._moveit = MoveItPy(node_name="c2f_moveit", config_dict=builder.to_moveit_configs().to_dict())
        _kept.append(self._moveit)
        self._group = self._moveit.get_planning_component(entry.group)
        self._arm, self._worker = load_arm(self.settings.arm), ThreadPoolExecutor(1)

    def make(self, goal: StageGoal) -> Stage:
        """See `StageNode`."""
        return DetourStage(self._arm, goal.pose, goal.speed, self._worker.submit(self._plan, goal.pose))

    def _plan(self, base_from_hand: Array) -> Array:
        with self._moveit.get_planning_scene_monitor().read_only() as scene:
            start = copy(scene.current_state)
        group = self._group.planning_group_name
        start.set_joint_group_velocities(group, np.zeros(len(self._arm.joint_names)))  # Pilz takes no other.
        self._group.set_start_state(robot_state=start)
        target = PoseStamped(header=Header(frame_id=self._arm.base), pose=encode.pose(base_from_hand))
        self._group.set_goal_state(pose_stamped_msg=target, pose_link=self._arm.hand)
        for planner in _PLANNERS:
            if found := self._group.plan(single_plan_parameters=PlanRequestParameters(self._moveit, planner)):
                path = found.trajectory.get_robot_trajectory_msg().joint_trajectory
                order = [path.joint_names.index(name) for name in self._arm.joint_names]
                return np.array([point.positions for point in path.points])[:, order]
        raise C2FError("MoveIt found no path clear of the planning scene's obstacles.")


if __name__ == "__main__":
    run(MoveItPlannerNode)
    os._exit(0)
