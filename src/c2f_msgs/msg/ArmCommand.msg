# From the supervisor to the arm bridge, in answer to each ArmState.
uint8 KEEP=0
uint8 CLOSE=1
uint8 OPEN=2
builtin_interfaces/Time stamp  # Of that ArmState.
geometry_msgs/Twist twist  # Of the hand's origin, along the base's axes.
uint8 grip
