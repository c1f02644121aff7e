# The supervisor's goal. Sent when it starts, at each new phase, and when it ends.
builtin_interfaces/Time stamp
string kind     # insert, grip, release or home.
string task
string method
float64 speed
bool keep_holding
bool dry_run
string identity # JSON: the version, the settings, and digests of the task and its model.
bool cancelling
string phase    # Empty while the goal waits for the other nodes.
string outcome  # Empty while the goal runs.
string message
