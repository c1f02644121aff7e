# A stage's answer to one ArmState. An array of at most one element is a value that may be absent.
builtin_interfaces/Time stamp    # Of that ArmState.
uint64 run
string phase
geometry_msgs/Twist[<=1] twist   # Absent while the stage cannot steer.
float64 error                    # Metres left to go.
float64 confidence
geometry_msgs/Pose[<=1] fixed    # The fixed part in the base frame.
float64[<=1] gap                 # Metres from the seat, as the camera measured them.
bool searched
string outcome                   # Empty until the stage has ended.
string message
builtin_interfaces/Time[<=1] image  # The image that the stage took up since its last report.
