"""A server's URL, taken apart so that its password is never passed around with it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from kgrec.errors import WorkspaceError

# All before the last "@" is the credentials, so a password that was not escaped is still kept out of messages.
URL = re.compile(
    r"""(?P<scheme>[a-z0-9+]+)://
    (?: (?P<user>[^:]*) (?::(?P<password>.*))? @ )?
    (?P<host> (?: (?:[\w.-]++ | \[[\w:.]+\]) (?::\d++)? (?:,|(?=/)) )+ )
    / (?P<workspace> [a-z0-9][a-z0-9_-]{0,59} )
    (?: \? (?P<options>[^@]*) )?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str  # with its port
    workspace: str
    user: str = field(repr=False)
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str, store: str) -> Address:
        if not (match := URL.fullmatch(url)):
            raise WorkspaceError(
                f"the {store} store's URL must be {url.partition(':')[0]}://[USER:PASSWORD@]HOST[:PORT]/NAME, where "
                "NAME is this workspace's on the server: at most 60 lower-case letters, digits, '-' and '_'"
            )
        scheme, user, password, host, workspace, options = match.groups("")
        return cls(scheme, host, workspace, unquote(user), unquote(password), dict(parse_qsl(options)))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}/{self.workspace}"

    def allow_options(self, *names: str) -> None:
        if unknown := sorted(self.options.keys() - set(names)):
            raise WorkspaceError(f"{self} has no option '{unknown[0]}'; it has: {', '.join(names)}")

    def without_secrets(self, text: str) -> str:
        for secret in (self.password, *(value for name, value in self.options.items() if "password" in name.lower())):
            text = text.replace(secret, "***") if secret else text
        return text
