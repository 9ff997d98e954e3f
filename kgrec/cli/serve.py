"""kgrec serve and token."""

import sys
from typing import Annotated

import typer

from kgrec.cli.options import WorkspaceOption, open_workspace


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs tokens.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="How many processes. Each can use about one core.")] = 1,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call the API.")
    ] = None,
    max_subscribers: Annotated[int, typer.Option(min=0, help="For each process.")] = 5000,
    workspace: WorkspaceOption = None,
) -> None:
    """Serve the HTTP API, live lists and the explorer, until it is stopped."""
    from kgrec.server.running import serve

    with open_workspace(workspace) as ws:
        origins = [origin.rstrip("/") for origin in allow_origin or ()]
    serve(ws.folder, host, port, workers, origins, max_subscribers, _say)


def token(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A user or a group.")] = None,
    days: Annotated[float, typer.Option(min=0, max=3650, help="How long a user's token lasts.")] = 30,
    workspace: WorkspaceOption = None,
) -> None:
    """Print the admin token, or a token for one user. The first call turns tokens on."""
    from kgrec.server import tokens

    folder = open_workspace(workspace).folder
    while (admin_token := tokens.admin_token(folder)) is None:
        tokens.make_admin_token(folder)
        _say(f"made {folder / tokens.FILE}: from its next start, `kgrec serve` asks for tokens")
    print(admin_token if id is None else tokens.user_token(admin_token, id, days))


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
