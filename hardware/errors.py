"""The one kind of exception that users are meant to read."""


class SwingupError(Exception):
    """A failure whose message names the cause and the way out."""
