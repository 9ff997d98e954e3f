"""How quick `kgrec serve` is, on a copy of a trained workspace: python benchmarks/serving.py WORKSPACE

It starts its own server on loopback, with tokens on, and asks for the lists of users drawn at random, with reasons.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import msgspec
import numpy as np
import uvloop
from websockets.asyncio.client import connect

import kgrec
from kgrec.models.snapshot import Snapshot
from kgrec.server import tokens
from kgrec.server.running import allow_many_connections
from kgrec.workspace import Workspace

HOST = "127.0.0.1"


class Client:
    """One connection. An HTTP library would take more of the cores than the server does."""

    def __init__(self, port: int, token: str) -> None:
        self._port, self._token = port, token

    async def __aenter__(self) -> "Client":
        self._reader, self._writer = await asyncio.open_connection(HOST, self._port)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._writer.close()

    async def call(self, request: str, body: bytes = b"") -> tuple[bool, bytes]:
        headers = (
            f"Authorization: Bearer {self._token}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        self._writer.write(f"{request} HTTP/1.1\r\nHost: {HOST}\r\n{headers}\r\n\r\n".encode() + body)
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].split()[0])
        return head.startswith(b"HTTP/1.1 200"), await self._reader.readexactly(length)

    async def has_list(self, user: str) -> bool:
        ok, body = await self.call(f"GET /api/recommendations?{urlencode({'id': user, 'k': 10})}")
        return ok and body.count(b'"rank":') == 10


@contextmanager
def serving(folder: Path, workers: int) -> Iterator[int]:
    command = [sys.executable, "-m", "kgrec", "serve", "-w", str(folder), "--port", "0", "--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            line = server.stderr.readline()
            if not (found := re.search(rf"{HOST}:(\d+)", line)):
                sys.exit(line)
            yield int(found[1])
        finally:
            server.terminate()
            print(server.communicate()[1], end="", file=sys.stderr)


async def overhead(ws: Workspace, client: Client, users: list[str], count: int) -> None:
    direct, served = [], []
    for user in random.choices(users, k=count):
        started = time.perf_counter()
        ws.recommend(user)
        between = time.perf_counter()
        assert await client.has_list(user)
        direct.append(between - started)
        served.append(time.perf_counter() - between)
    added = np.subtract(served, direct)
    print(f"one list, median: Python {ms(direct)}, HTTP {ms(served)}; HTTP adds {ms(added)}")


async def load(port: int, token: str, users: list[str], connections: int, seconds: float) -> str:
    times, errors, started = [], 0, time.perf_counter()

    async def ask() -> None:
        nonlocal errors
        async with Client(port, token) as client:
            while (asked := time.perf_counter()) < started + seconds:
                ok = await client.has_list(random.choice(users))
                times.append(time.perf_counter() - asked)
                errors += not ok

    await asyncio.gather(*(ask() for _ in range(connections)))
    rate = len(times) / (time.perf_counter() - started)
    return f"{rate:.0f} lists a second, median {ms(times)}, p99 {ms(times, 99)}, most {ms(times, 100)}, {errors} errors"


async def swap(ws: Workspace, scratch: Path, after: float) -> None:
    """Publishes the same models as a new snapshot. Training them again would only take the server's cores."""
    records = ws.stores.records
    snapshot = Snapshot.published(records)
    assert snapshot
    snapshot = replace(snapshot, id=f"{snapshot.id}-again")
    snapshot.save(scratch)
    await asyncio.sleep(after)
    await asyncio.to_thread(records.publish, snapshot.id, scratch, snapshot.covers)


async def push(ws: Workspace, port: int, token: str, users: list[str], events: int) -> None:
    options = {"proxy": None, "additional_headers": {"Authorization": f"Bearer {token}"}}
    async with AsyncExitStack() as stack:
        sockets = {}
        for user in users:
            url = f"ws://{HOST}:{port}/api/recommendations/socket?{urlencode({'id': user})}"
            sockets[user] = await stack.enter_async_context(connect(url, **options))  # type: ignore[arg-type]
        tops = {user: msgspec.msgpack.decode(await socket.recv(False))[0]["item"] for user, socket in sockets.items()}
        for way in ("POST /api/events", "ws.record in another process"):
            times = []
            async with Client(port, token) as client:
                for user in random.choices(users, k=events):
                    await asyncio.sleep(random.uniform(0, 0.02))  # out of step with the server's look at the log
                    started = time.perf_counter()
                    if way.startswith("POST"):
                        await client.call(way, json.dumps([{"user": user, "item": tops[user]}]).encode())
                    else:
                        ws.record(user, tops[user])
                    results = msgspec.msgpack.decode(await asyncio.wait_for(sockets[user].recv(False), 30))
                    times.append(time.perf_counter() - started)
                    assert tops[user] not in [result["item"] for result in results]
                    tops[user] = results[0]["item"]
            print(f"{len(users)} subscribers, from {way} to the new list: median {ms(times)}, p99 {ms(times, 99)}")


def ms(seconds: "list[float] | np.ndarray", percentile: float = 50) -> str:
    return f"{1000 * np.percentile(seconds, percentile):.2f} ms"


async def measure(ws: Workspace, port: int, token: str, scratch: Path, given: argparse.Namespace) -> None:
    users = [person.id for person in ws.people(k=10**6) if person.kind == "user"]
    ws.recommend(users[0])
    async with Client(port, token) as client:
        await client.has_list(users[0])  # answered once the server has started
    await load(port, token, users, given.connections, given.seconds / 4)  # warms every process
    async with Client(port, token) as client:
        await overhead(ws, client, users, given.samples)
    swapping = asyncio.create_task(swap(ws, scratch, given.seconds / 3))
    await asyncio.sleep(0)  # it writes its files before the clock starts
    outcome = await load(port, token, users, given.connections, given.seconds)
    when = "through" if swapping.done() else "but NOT through"
    await swapping
    print(f"{given.connections} connections, {given.workers} workers, {when} a snapshot swap: {outcome}")
    await push(ws, port, token, random.sample(users, min(given.subscribers, len(users))), given.samples // 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    sizes = {"workers": 2, "connections": 32, "seconds": 20, "subscribers": 1000, "samples": 1000}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    random.seed(0)
    allow_many_connections()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(given.workspace, folder, dirs_exist_ok=True)
        tokens.make_admin_token(Path(folder))
        with kgrec.open(folder) as ws, serving(ws.folder, given.workers) as port:
            if not all(location.startswith(str(ws.folder.resolve())) for location in ws.stores.locations()):
                sys.exit("this writes events, so the workspace must keep its stores in its own folder")
            uvloop.run(measure(ws, port, tokens.admin_token(ws.folder) or "", Path(scratch), given))


if __name__ == "__main__":
    main()
