"""Importing spaCy for its phrase matcher, which needs none of the 3 s and 600 MB that its import of torch costs."""

import sys
import threading

_may_hide_torch = False


def spare_torch() -> None:
    """Only for a program that owns its process and loads no spaCy pipeline: one built on torch would then fail."""
    global _may_hide_torch
    _may_hide_torch = True


def import_spacy() -> None:
    """spaCy does without torch if it cannot import it. torch itself can still be imported afterwards."""
    hides = _may_hide_torch and "torch" not in sys.modules and threading.current_thread() is threading.main_thread()
    if hides:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import spacy  # noqa: F401
    finally:
        if hides:
            del sys.modules["torch"]
