"""The exit statuses of the commands, and the error that ends one before it starts on a file."""

FINE, INPUT_ERROR, WRONG_CALL, INTERRUPTED = 0, 1, 2, 130


class Refusal(Exception):
    """The command cannot start on a file. The message is one line."""

    def __init__(self, name: str, message: str, status: int = WRONG_CALL) -> None:
        super().__init__(f"{name}: error: {message}")
        self.status = status
