"""Start the c2f graph: the simulator, unless ``hardware`` names a cell file. ``--show-args`` lists the arguments."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from c2f.files import validate
from c2f.nodes.graph import BAD_SETUP, RESPAWN_DELAY, NodeSpec, Options, environment, node_list


def _node(spec: NodeSpec, options: Options) -> Node:
    def on_exit(event, context):
        if event.returncode == BAD_SETUP:
            return Shutdown(reason=f"The {spec.executable} node could not start.")
        if spec.respawn and not context.is_shutdown:
            return TimerAction(period=RESPAWN_DELAY, actions=[_node(spec, options)])
        return None

    return Node(
        package=spec.package,
        executable=spec.executable,
        name=spec.name,
        namespace=spec.namespace,
        parameters=[{key: ParameterValue(value, value_type=type(value)) for key, value in spec.parameters.items()}],
        remappings=list(spec.remappings),
        arguments=list(spec.arguments),
        additional_env=environment(options),
        output="screen",
        on_exit=on_exit,
    )


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in Options.model_fields}
    options = validate(Options, given, "Launch arguments")
    return [_node(spec, options) for spec in node_list(options)]


def generate_launch_description() -> LaunchDescription:
    """One argument for each field of `Options`, and one process for each entry of `node_list`."""
    arguments = [
        DeclareLaunchArgument(name, default_value=str(field.default), description=field.description)
        for name, field in Options.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
