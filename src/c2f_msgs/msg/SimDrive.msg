# The arm bridge's answer to the SimReading with this stamp.
builtin_interfaces/Time stamp
float64[] velocities
bool[<=1] close  # Present to close or to open the fingers.
