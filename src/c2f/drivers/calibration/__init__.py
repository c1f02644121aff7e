"""Where the camera is on the hand: measured with a printed board, or read from another tool."""
