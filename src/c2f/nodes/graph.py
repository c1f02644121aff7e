"""The node list, as plain data. The launch file and ``c2f bringup`` both start the graph from it. Imports no ROS."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from pydantic import Field

from c2f.errors import C2FError
from c2f.files import CONFIG_DIR, Schema, expanded
from c2f.geometry.kinematics import load_arm
from c2f.nodes import names
from c2f.settings import CONDITIONS, RENDERERS, Settings, load_settings

BAD_SETUP = 2  # The exit status of a node that no restart can help.
RESPAWN_DELAY = 0.5
Parameters = dict[str, str | int | float | bool]


@dataclass(frozen=True)
class NodeSpec:
    """One process. An executable of the package c2f is the module of that name in ``c2f.nodes``."""

    executable: str
    parameters: Parameters = field(default_factory=dict)
    package: str = "c2f"
    name: str | None = None
    namespace: str | None = None
    remappings: tuple[tuple[str, str], ...] = ()
    arguments: tuple[str, ...] = ()
    respawn: bool = True


class Options(Schema):
    """The launch arguments, which are also the options of ``c2f bringup``."""

    hardware: str = Field("", description="The cell file of a real arm and camera. Without it, the simulator runs.")
    settings: str = Field("", description="A settings file.")
    task: str = Field("square_0.5mm", description="The parts that the simulator holds until a goal names others.")
    seed: int = Field(0, ge=0, lt=2**62, description="The simulator's seed.")
    condition: str = Field("nominal", description="The simulated condition, as in 'c2f bench'.")
    renderer: str = Field("raster", description="The simulator's renderer: raster or path.")
    played: bool = Field(False, description="Start no arm and no camera: 'ros2 bag play' stands in for them.")
    record: str = Field("", description="Record everything into this new bag; 'true' chooses a name.")
    failures: str = Field("~/.ros/c2f/failures", description="Where failed insertions are saved; 'none' for nowhere.")
    rviz: bool = Field(False, description="Open rviz2.")
    network: bool = Field(False, description="Let other machines find the nodes, and so move the arm.")
    patience: float = Field(5.0, ge=1, le=600, description="Seconds until a silent node counts as dead.")


def control_nodes(settings: str | Path, timing: str = "real", patience: float = 5.0) -> list[NodeSpec]:
    """The three stages and the supervisor, which are the same for every arm and camera."""
    shared: Parameters = {"settings": str(settings), "timing": timing, "patience": patience}
    return [NodeSpec(name, shared) for name in (*names.STAGE_NODES.values(), names.SUPERVISOR)]


def node_list(options: Options) -> list[NodeSpec]:
    """The processes of the graph. Raises on a wrong setting, before anything has started."""
    if options.hardware:
        if options.played or options.settings:
            raise C2FError("'hardware' goes with neither 'played' nor 'settings': the cell file holds the settings.")
        from c2f.nodes.hardware_graph import hardware_nodes  # It builds on this module.

        nodes = hardware_nodes(expanded(options.hardware), options.patience)
    else:
        path = options.settings and expanded(options.settings).resolve()
        load_arm(_settings(path).arm)
        nodes = control_nodes(path, "bag" if options.played else "lockstep", options.patience)
    shared = next(node.parameters for node in nodes if node.executable == names.SUPERVISOR)
    if shared["timing"] == "lockstep":
        for value, known in ((options.condition, CONDITIONS), (options.renderer, RENDERERS)):
            if value not in known:
                raise C2FError(f"The simulator knows no '{value}', only {', '.join(known)}.")
        cell = options.model_dump(include={"task", "seed", "condition", "renderer"})
        nodes = [NodeSpec(names.SIMULATOR, shared | cell), NodeSpec(names.BRIDGE, shared), *nodes]
    if recording := _recording(options):
        if "record" in recording:
            nodes = [
                replace(n, parameters=shared | {"recorded": True}) if n.executable == names.SUPERVISOR else n
                for n in nodes
            ]
        nodes.append(NodeSpec(names.RECORDER, shared | recording))
    if options.rviz:
        clock: Parameters = {"use_sim_time": shared["timing"] != "real"}
        view = ("-d", str(CONFIG_DIR / "ros" / "c2f.rviz"), "-f", load_arm(_settings(shared["settings"]).arm).base)
        nodes.append(NodeSpec("rviz2", clock, package="rviz2", arguments=view, respawn=False))
    return nodes


def _settings(path: object) -> Settings:
    return load_settings(Path(str(path)) if path else None)


def _recording(options: Options) -> Parameters:
    parameters: Parameters = {}
    if options.record.lower() not in ("", "false"):
        name = f"c2f-{datetime.now():%Y%m%dT%H%M%S}" if options.record.lower() == "true" else options.record
        bag = expanded(name).resolve()
        if bag.exists():
            raise C2FError(f"{bag} exists already; name a new bag to record into.")
        parameters["record"] = str(bag)
    if options.failures != "none" and not options.played:
        parameters["failures"] = str(expanded(options.failures).resolve())
    return parameters


def environment(options: Options) -> dict[str, str]:
    """The variables that every node gets. Whoever can find the nodes can move the arm, so they stay local."""
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if options.network:
        return one_thread
    profile = str(CONFIG_DIR / "ros" / "fastdds.xml")
    return one_thread | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "FASTRTPS_DEFAULT_PROFILES_FILE": profile}
