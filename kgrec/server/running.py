"""Serving the application from one process or several."""

import gc
import os
import socket
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

import kgrec
from kgrec.errors import InputError, WorkspaceError
from kgrec.server import tokens
from kgrec.server.uploads import upload_folder
from kgrec_ingest.entities.spacy_import import import_spacy, spare_torch

BACKLOG = 2048


def serve(
    folder: Path,
    host: str,
    port: int,
    workers: int,
    origins: Sequence[str],
    max_subscribers: int,
    announce: Callable[[str], None],
) -> None:
    """Until it is stopped."""
    admin_token = tokens.admin_token(folder)
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if admin_token is None and not ip_address(address[0]).is_loopback:
        raise InputError(f"other machines can reach {host}, so it needs tokens: run `kgrec token` first")
    if admin_token is None and "*" in origins:
        raise InputError("--allow-origin '*' lets every web page in, so it needs tokens: run `kgrec token` first")
    listener = socket.create_server(address, family=family, backlog=BACKLOG)
    allow_many_connections()
    if (folder / "uploads").exists():
        with upload_folder(folder):  # which clears what a killed server left
            pass
    config = uvicorn.Config(
        partial(_application, folder, admin_token, origins, max_subscribers),
        factory=True,
        workers=workers,
        backlog=BACKLOG,
        log_level="warning",
        access_log=False,  # URLs name users and what they look for
        proxy_headers=False,
        server_header=False,
        ws_max_size=1024,  # subscribers only listen
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=30,
        timeout_worker_healthcheck=60,
    )
    name = f"[{host}]" if ":" in host else host
    access = "tokens are needed" if admin_token else "no token is needed, and only this machine can connect"
    announce(f"serving http://{name}:{listener.getsockname()[1]} ({access})")
    if workers == 1:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        return
    with tempfile.TemporaryDirectory() as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        Multiprocess(config, [listener]).run()


def _application(folder: Path, admin_token: str | None, origins: Sequence[str], max_subscribers: int) -> Any:
    """Made in each process, with the slow first steps taken before any request waits for them."""
    from kgrec.server.app import create_app

    ws = kgrec.open(folder)
    if not ws.settings.names.startswith("spacy:"):
        spare_torch()
    import_spacy()  # a document's page needs it, and only the main thread can import it without torch
    with suppress(WorkspaceError):  # nothing is trained yet
        list(ws.recommend_many([person.id for person in ws.people(k=2)]))
    app = create_app(ws, admin_token, origins, max_subscribers)
    gc.freeze()  # a full collection would otherwise stall every request while it scans the libraries' objects
    return app


def allow_many_connections() -> None:
    """The usual limit of 1,024 open files is fewer than the subscribers that one process can serve."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS reports no limit, and refuses that
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
