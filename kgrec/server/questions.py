"""What a request may ask, and its limits."""

from collections import defaultdict
from typing import Annotated, Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import QueryParams

from kgrec.models.aggregation import Strategy

MAX_K = 1000
MAX_PUSHED_K = 100
MAX_IDS = 10_000  # in a filter
MAX_ENTRIES = 1000  # events, members, or items of a history

Text = Annotated[str, Field(min_length=1, max_length=2000)]
K = Annotated[int, Field(ge=1, le=MAX_K, description="How many to give")]
Ids = Annotated[tuple[Text, ...], Field(max_length=MAX_IDS)]
Entries = Annotated[tuple[Text, ...], Field(max_length=MAX_ENTRIES)]
Condition = Annotated[Text, Field(pattern="=")]


class Strict(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True):
    """A misspelt filter is an error, rather than a list that it does not limit."""


class Filtered(Strict, frozen=True):
    k: K = 10
    model: Text | None = None
    """A trained model, in place of the default"""
    only: Ids | None = None
    """The allowed items"""
    exclude: Ids | None = None
    """Items to leave out"""
    where: Annotated[tuple[Condition, ...], Field(max_length=50)] = ()
    """COLUMN=VALUE. Several values of one column mean any of them"""
    topic: Text | None = None
    """Only items about this entity, or one below it"""

    def choices(self) -> dict[str, Any]:
        """As the Python API takes them. Ids stay tuples, since it would read a lone string as a file's path."""
        where = defaultdict(list)
        for column, _, value in (condition.partition("=") for condition in self.where):
            where[column].append(value)
        given = {name: value for name, value in self if value is not None and name not in ("id", "user")}
        return given | {"where": where}


class ListQuestion(Filtered, frozen=True):
    id: Text | None = None
    """A user or a group. With a user's token, it can be left out"""
    members: Entries | None = None
    """A group given on the spot"""
    history: Entries | None = None
    """A visitor's items, the oldest first"""
    include_seen: bool = False
    diversity: Annotated[float, Field(ge=0, le=1)] = 0
    strategy: Strategy = "consensus"
    reasons: bool = True


class PushQuestion(ListQuestion, frozen=True):
    k: Annotated[int, Field(ge=1, le=MAX_PUSHED_K)] = 10


class SimilarQuestion(Filtered, frozen=True):
    item: Text
    user: Text | None = None
    """Also give the items in this user's audience"""


class CategoryQuestion(Filtered, frozen=True):
    id: Text | None = None
    column: Text
    k: Annotated[int, Field(ge=1, le=MAX_PUSHED_K)] = 10
    resources: Annotated[int, Field(ge=1, le=MAX_PUSHED_K)] = 5
    """Items for each category"""


class NewEvent(Strict, frozen=True):
    user: Text | int
    item: Text | int
    action: Annotated[str, Field(max_length=200)] | None = ""
    rating: float | None = None
    timestamp: Text | int | float | None = None
    """ISO 8601, or seconds since 1970. Now, if it is left out"""


LIST_PARAMETERS = [
    {"name": name, "in": "query", "description": schema.get("description", ""), "schema": schema}
    for name, schema in sorted(ListQuestion.model_json_schema()["properties"].items(), key=lambda p: p[0] != "id")
]
_REPEATED = {"only", "exclude", "where", "members", "history"}


def list_question(query: QueryParams) -> ListQuestion:
    """FastAPI would inspect every field's type afresh for each request, which takes longer than the rest of HTTP."""
    try:
        given = dict(query) | {name: query.getlist(name) for name in _REPEATED & query.keys()}
        return ListQuestion.model_validate(given)
    except ValidationError as error:
        raise RequestValidationError([e | {"loc": ("query", *e["loc"])} for e in error.errors()]) from error
