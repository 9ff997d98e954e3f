"""The admin token, and users' tokens: JSON Web Tokens that are signed with it, so that nothing about them is stored."""

import hmac
import math
import os
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jwt

from kgrec.errors import InputError, WorkspaceError

VARIABLE = "KGREC_ADMIN_TOKEN"
FILE = "admin-token"
SHORTEST = 32  # anyone with a user's token can test guesses at the admin token offline
ALGORITHM = "HS256"


class Caller(NamedTuple):
    user: str | None  # none for the admin
    expires: float = math.inf


ADMIN = Caller(None)


def admin_token(folder: Path) -> str | None:
    """It is not a setting, since settings travel with background jobs and copies."""
    file = folder / FILE
    if not os.environ.get(VARIABLE) and not file.exists():
        return None
    token = (os.environ.get(VARIABLE) or file.read_text("utf-8")).strip()
    if len(token) < SHORTEST or not (token.isascii() and token.isprintable()):
        raise WorkspaceError(f"the admin token, in {VARIABLE} or {file}, must have {SHORTEST} or more ASCII characters")
    return token


def make_admin_token(folder: Path) -> None:
    """In a file that only its owner can read. If there is one already, it stays."""
    with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.link(draft.name, folder / FILE)


def user_token(admin_token: str, user: str, days: float) -> str:
    if not _is_exact(user):
        raise InputError("a user's id cannot be empty, or start or end with a space")
    return jwt.encode({"sub": user, "exp": int(time.time() + days * 86_400)}, admin_token, ALGORITHM)


def identify(token: str, admin_token: str) -> Caller | None:
    if hmac.compare_digest(token.encode(), admin_token.encode()):
        return ADMIN
    try:
        claims = jwt.decode(token, admin_token, [ALGORITHM], {"require": ["sub", "exp"]})
    except jwt.InvalidTokenError:
        return None
    return Caller(claims["sub"], float(claims["exp"])) if _is_exact(claims["sub"]) else None


def _is_exact(user: str) -> bool:
    """Ids are trimmed when they are stored, so " ann" would write as "ann"."""
    return user == user.strip() != ""
