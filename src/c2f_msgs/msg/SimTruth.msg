# What truly happens in the simulated cell at each tick. For scoring alone: no node of the graph reads it.
builtin_interfaces/Time stamp
bool seated
float64 gap        # Metres from the held part to its seat; NaN if either part is absent.
float64 force      # Newtons of contact.
float64 commanded  # The largest joint speed that the arm was told to follow in this tick.
float64 speed      # The largest joint speed.
