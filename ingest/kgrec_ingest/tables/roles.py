"""Which row is the header, and which of its columns plays which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kgrec_ingest.errors import InputError

HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 1000
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")  # as in `user_id:token`


def _ids(nouns: str) -> str:
    return " ".join(noun + suffix for noun in nouns.split() for suffix in ("id", "no", "number"))


_PEOPLE = "customer member reader patron visitor client person borrower reviewer student"
_THINGS = "product movie film book document doc article paper track song video dataset resource"
_CODES = "sku isbn asin parentasin doi"

# Each role's usual names, the surest first. Two columns named in the same string are a tie, and the user decides.
_USER = ("user", "userid", _ids(_PEOPLE + " user") + " uid", "username", _PEOPLE)
_ITEM = ("itemid", "item", _ids(_THINGS + " item") + " iid", *_CODES.split(), _THINGS)


def squash(name: str) -> str:
    """`Item ID`, `item_id` and `itemId` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", RECBOLE_TYPE.sub("", name)).casefold())


@dataclass(frozen=True)
class Roles:
    """The roles in one kind of table. The required ones hold ids."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)  # role -> the column that the user named

    def choose(self, columns: Mapping[str, str] | None) -> "Roles":
        known = [*self.required, *self.optional]
        chosen = {}
        for given, column in (columns or {}).items():
            role = known[0] if given.lower() == "id" and len(self.required) == 1 else given.lower()
            if role not in known:
                raise InputError(f"--column {given}={column}: this table's roles are {', '.join(known)}")
            chosen[role] = column
        if len(set(chosen.values())) < len(chosen):
            raise InputError("--column gives one column two roles; give each role a column of its own")
        return replace(self, chosen=chosen)

    def assign(self, header: Sequence[str], file: str) -> dict[str, int]:
        """The position of each role that the header has."""
        if len(header) > MAX_COLUMNS:
            raise InputError(f"has more than the limit of {MAX_COLUMNS} columns", file)
        found = self._candidates(header)
        listing = ", ".join(repr(name[:40]) for name in header[:30] if name) or "none"
        for role, column in self.chosen.items():
            if role not in found:
                raise InputError(f"no column {column!r} (--column {role}); the columns are {listing}", file)
        if missing := [role for role in self.required if role not in found]:
            fix = " ".join(f"--column {role}=NAME" for role in missing)
            raise InputError(
                f"no {' or '.join(missing)} column; the columns are {listing}. "
                f"Name the right one with {fix}, or add a header row if there is none",
                file,
            )
        for role, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(repr(header[position]) for position in positions)
                raise InputError(
                    f"{names} could each be the {role} column; rename one, or choose with --column {role}=NAME",
                    file,
                )
        return {role: positions[0] for role, positions in found.items()}

    def header_among(self, rows: Sequence[Sequence[str]]) -> int | None:
        """The index of the first row that names the required columns. The rows above it are a title."""
        widths = [sum(1 for cell in row if cell.strip()) for row in rows]
        for index, row in enumerate(rows):
            found = self._candidates(row)
            is_title = widths[index] == 1 and sum(width > 1 for width in widths) > widths.count(1) - index - 1
            # Below an equally wide row, a cell that says "book" is more likely data than a name.
            is_data = max(widths[:index], default=0) >= widths[index] > len(found)
            if found.keys() >= self.required.keys() and not is_title and not is_data:
                return index
        return None

    def _candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        names = [squash(name) for name in header]
        found: dict[str, list[int]] = {}
        for role, column in self.chosen.items():
            exact = [i for i, name in enumerate(header) if name.strip() == column]
            if positions := exact or [i for i, name in enumerate(names) if name and name == squash(column)]:
                found[role] = positions
        for role, tiers in {**self.required, **self.optional}.items():
            taken = {position for positions in found.values() for position in positions}
            for usual in () if role in self.chosen else map(str.split, tiers):
                if positions := [i for i, name in enumerate(names) if name in usual and i not in taken]:
                    found[role] = positions
                    break
        return found


def widest(rows: Sequence[Sequence[str]]) -> int:
    """The likeliest header where no row has the usual names, so that an error can list its columns."""
    return max(range(len(rows)), key=lambda index: sum(1 for cell in rows[index] if cell.strip()))


EVENT_ROLES = Roles(
    {"user": (*_USER, "groupid", "group"), "item": _ITEM},
    {
        "action": ("action", "actiontype eventtype", "event eventname interaction behaviour behavior"),
        "rating": ("rating", "ratings stars starrating bookrating userrating", "score", "overall"),
        "timestamp": (
            "timestamp",
            "datetime eventtime eventtimestamp unixtime timestampms timestamputc ts",
            "unixreviewtime sorttimestamp",
            "time",
            "date eventdate",
            "createdat occurredat when",
        ),
    },
)
ITEM_ROLES = Roles(
    {"item": (*_ITEM[:2], _ITEM[2] + " id", "identifier", *_ITEM[3:], "code")},
    {
        "title": ("title", "name", "itemname productname booktitle movietitle", "headline", "label"),
        "text": ("text", "abstract", "description", "summary", "body", "content"),
        "audience": ("audience",),
        "file": ("file",),
    },
)
USER_ROLES = Roles(
    {"user": (*_USER[:2], _USER[2] + " id", *_USER[3:])}, {"interests": ("interests interest", "keywords keyword")}
)
GROUP_ROLES = Roles({"group": ("group", "groupid", "teamid", "groupname team"), "user": (*_USER, "members users")})
LINK_ROLES = Roles({"item": ("itemid",), "entity": ("entityid",)})  # RecBole's .link
EDGE_ROLES = Roles(
    {
        "head": ("head", "headid", "subject", "source from h s"),
        "relation": ("relation", "relationid", "predicate", "relationship property rel r p", "type"),
        "tail": ("tail", "tailid", "object", "target to t o"),
    }
)
