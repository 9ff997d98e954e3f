"""How each server is configured: on loopback only, small, with no password and no telemetry."""

import shutil
import socket
from http.client import HTTPConnection
from pathlib import Path

from services.install import CONDA, ELASTICSEARCH, JARS, OPENSEARCH
from services.process import Server

HOST = "127.0.0.1"
Launch = tuple[list[str | Path], dict[str, str]]

# The quick compiler alone starts a JVM in half the time.
SMALL_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


class Mongo(Server):
    def url(self, workspace: str) -> str:
        return f"mongodb://{HOST}:{self.port}/{workspace}"

    def configure(self) -> Launch:
        (self.folder / "data").mkdir(exist_ok=True)
        options = f"--bind_ip {HOST} --port {self.port} --nounixsocket --dbpath data --wiredTigerCacheSizeGB 0.5"
        quiet = "--quiet --setParameter diagnosticDataCollectionEnabled=false"
        return [CONDA / "bin" / "mongod", *options.split(), *quiet.split()], {}

    def probe(self) -> None:
        from pymongo import MongoClient

        client: MongoClient[dict[str, object]] = MongoClient(HOST, self.port, serverSelectionTimeoutMS=1000)
        with client:
            client.admin.command("ping")


class Redis(Server):
    def url(self, workspace: str) -> str:
        return f"redis://{HOST}:{self.port}/0"

    def configure(self) -> Launch:
        return [CONDA / "bin" / "redis-server", *f"--bind {HOST} --port {self.port} --appendonly yes".split()], {}

    def probe(self) -> None:
        with socket.create_connection((HOST, self.port), 5) as connection:
            connection.sendall(b"PING\r\n")
            if not connection.recv(64).startswith(b"+PONG"):
                raise ConnectionError("still loading")


class Neo4j(Server):
    """The second port serves the Browser."""

    JVM = SMALL_JVM

    def url(self, workspace: str) -> str:
        return f"neo4j://{HOST}:{self.port}/{workspace}"

    def configure(self) -> Launch:
        settings = {
            "server.default_listen_address": HOST,
            "server.default_advertised_address": HOST,
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": f":{self.port}",
            "server.bolt.advertised_address": f":{self.port}",
            "server.http.enabled": "true",
            "server.http.listen_address": f":{self.second_port}",
            "server.http.advertised_address": f":{self.second_port}",
            "server.memory.pagecache.size": "256m",
            "server.bolt.telemetry.enabled": "false",
            "client.allow_telemetry": "false",
            "dbms.usage_report.enabled": "false",
            "dbms.security.auth_enabled": "false",
            "db.tx_log.preallocate": "false",
            "db.tx_log.rotation.retention_policy": "keep_none",
            "browser.remote_content_hostname_whitelist": HOST,
        }
        (self.folder / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        opened = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "java.io", "sun.nio.ch")]
        java = [shutil.which("java") or "java", "-Xms256m", "-Xmx768m", *self.JVM, *opened, "-cp", f"{JARS}/*"]
        folders = [f"--home-dir={self.folder}", f"--config-dir={self.folder}"]
        return [*java, "org.neo4j.server.CommunityEntryPoint", *folders, "--console-mode"], {}

    def probe(self) -> None:
        from neo4j import GraphDatabase

        with GraphDatabase.driver(f"bolt://{HOST}:{self.port}", connection_timeout=2) as driver, driver.session() as s:
            s.run("RETURN 1").consume()


class OpenSearch(Server):
    """The second port is the one that a cluster's nodes would talk on."""

    HOME, NAME, VARIABLES = OPENSEARCH, "opensearch", "OPENSEARCH"
    SETTINGS = ""

    def url(self, workspace: str) -> str:
        return f"{self.NAME}://{HOST}:{self.port}/{workspace}"

    def configure(self) -> Launch:
        config, temporary = self.folder / "config", self.folder / "tmp"
        for folder in (config, temporary, self.folder / "logs"):
            folder.mkdir(exist_ok=True)
        shutil.copyfile(self.HOME / "config" / "log4j2.properties", config / "log4j2.properties")
        shipped = (self.HOME / "config" / "jvm.options").read_text().splitlines()
        kept = [line for line in shipped if not any(part in line for part in ("G1", "-Xlog", "-Xm", "HeapDump"))]
        (config / "jvm.options").write_text("\n".join([*kept, "-Xms384m", "-Xmx384m", *SMALL_JVM]))
        (config / f"{self.NAME}.yml").write_text(
            f"network.host: {HOST}\nhttp.port: {self.port}\ntransport.port: {self.second_port}\n"
            f"path.data: {self.folder}/data\npath.logs: {self.folder}/logs\ndiscovery.type: single-node\n"
            f"cluster.routing.allocation.disk.threshold_enabled: false\n{self.SETTINGS}"
        )
        variables = {"JAVA_HOME": CONDA / "lib" / "jvm", "PATH_CONF": config, "TMPDIR": temporary}
        return [self.HOME / "bin" / self.NAME], {f"{self.VARIABLES}_{k}": str(v) for k, v in variables.items()}

    def probe(self) -> None:
        connection = HTTPConnection(HOST, self.port, timeout=10)
        connection.request("GET", "/_cluster/health?wait_for_status=yellow&timeout=5s")
        with connection.getresponse() as response:
            connection.close()
            if response.status != 200:
                raise ConnectionError(response.reason)


class Elasticsearch(OpenSearch):
    HOME, NAME, VARIABLES = ELASTICSEARCH, "elasticsearch", "ES"
    SETTINGS = "xpack.security.enabled: false\n"

    def url(self, workspace: str) -> str:
        return super().url(workspace) + "?analyser=standard"  # the minimal distribution has no stemmer
