"""Install, start and stop real servers on 127.0.0.1."""

import argparse
from pathlib import Path

from services.cluster import KINDS, Cluster
from services.install import HOME, install
from services.servers import HOST

parser = argparse.ArgumentParser(prog="python -m services", description=__doc__)
parser.add_argument("action", choices=["install", "start", "stop"])
parser.add_argument("names", nargs="*", metavar="SERVER", help=f"of {', '.join(KINDS)} (default: all)")
parser.add_argument("--folder", type=Path, default=HOME / "data", help="for data and logs (default: %(default)s)")
arguments = parser.parse_args()
if unknown := set(arguments.names) - KINDS.keys():
    parser.error(f"no such server: {', '.join(unknown)}")

if arguments.action == "install":
    install()
elif arguments.action == "stop":
    Cluster(arguments.folder.absolute()).stop(*arguments.names)
else:
    cluster = Cluster(arguments.folder.absolute())
    cluster.start(*arguments.names)
    for name, server in cluster.items():
        if server.pid():
            print(f"{name:15}{server.url('library')}")
    if cluster["neo4j"].pid():
        print(f"{'Neo4j Browser':15}http://{HOST}:{cluster['neo4j'].second_port}/browser/")
