# The arm, 100 times a second. Poses and twists are in header.frame_id, the arm's base.
std_msgs/Header header
float64[] joints
geometry_msgs/Pose hand
geometry_msgs/Twist twist    # Of the hand's origin.
geometry_msgs/Vector3 force  # Along the hand's axes: biased, and of unknown sign on each.
bool holding                 # The fingers are closed on something.
bool gripper_busy
string fault                 # Why the arm cannot move now.
