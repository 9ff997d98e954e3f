"""The errors that users see. Each says what happened and what to do."""


class KgrecError(Exception):
    """The base of every error that kgrec raises on purpose."""


class InputError(KgrecError):
    """A file, frame, query or argument cannot be used as it is."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        if self.file is None:
            return self.cause
        return f"{self.file}{'' if self.line is None else f', line {self.line}'}: {self.cause}"


class ModelUnavailableError(KgrecError):
    """A pretrained model is neither cached nor reachable."""
