"""The errors that users see. Each says what happened and what to do."""

from kgrec_ingest.errors import InputError, KgrecError, ModelUnavailableError

__all__ = [
    "InputError",
    "KgrecError",
    "KgrecWarning",
    "ModelUnavailableError",
    "NotFoundError",
    "WorkspaceError",
]


class NotFoundError(KgrecError):
    """An id, model or column that the workspace does not have."""


class WorkspaceError(KgrecError):
    """The workspace, its settings or one of its stores is not ready for the request."""


class KgrecWarning(UserWarning):
    """Part of a request was left out, and the rest was answered."""
