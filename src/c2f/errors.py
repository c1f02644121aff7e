"""The error that c2f raises for anything a user can mend."""


class C2FError(Exception):
    """Bad input or a broken set-up. The message names the cause and what to do."""
