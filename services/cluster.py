"""All the servers, with their data under one folder."""

import json
import random
import socket
from contextlib import suppress
from pathlib import Path

from services.install import install
from services.process import Server
from services.servers import HOST, Elasticsearch, Mongo, Neo4j, OpenSearch, Redis

KINDS: dict[str, type[Server]] = {
    "mongodb": Mongo,
    "redis": Redis,
    "neo4j": Neo4j,
    "opensearch": OpenSearch,
    "elasticsearch": Elasticsearch,
}


class Cluster(dict[str, Server]):
    """The servers by name. Free ports are chosen once for a folder, so that they never meet someone else's server."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / "ports.json"
        if not file.exists():
            file.write_text(json.dumps(_free_ports(2 * len(KINDS))))
        ports = iter(json.loads(file.read_text()))
        super().__init__({name: kind(folder / name, next(ports), next(ports)) for name, kind in KINDS.items()})

    def start(self, *names: str) -> None:
        """Start these, or all, side by side."""
        install()
        for name in names or self:
            self[name].launch()
        for name in names or self:
            self[name].start()

    def stop(self, *names: str) -> None:
        for name in names or self:
            self[name].stop()


def _free_ports(count: int) -> list[int]:
    """Under 32768, where no outgoing connection takes a port while its server restarts."""
    ports: list[int] = []
    for port in random.sample(range(20_000, 32_000), 10 * count):
        with suppress(OSError), socket.create_server((HOST, port)):
            ports.append(port)
        if len(ports) == count:
            break
    return ports
