# A node's sign of life, four times a second on the steady clock.
string node
uint32 process  # Tells two nodes of one name apart.
bool ready      # It has all the inputs that it needs to serve a goal.
bool busy       # It is still at work on something, such as a tick of the simulator.
