# The simulated arm's sensors. Each one is a tick, which the graph answers with a SimDrive.
builtin_interfaces/Time stamp
float64[] joints
float64[] velocities
geometry_msgs/Vector3 force
bool holding
bool gripper_busy
string fault
