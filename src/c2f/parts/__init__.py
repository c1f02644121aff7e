"""Task files, CAD pairs and the built-in rings and pegs."""
