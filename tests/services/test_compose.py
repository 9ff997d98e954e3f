"""docker-compose.yml, as `docker-compose config` reads it. That needs no Docker engine, and starts no container."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from kgrec.settings import Settings
from kgrec.stores import BACK_ENDS
from kgrec.stores.servers.address import Address
from services.install import HOME

ROOT = Path(__file__).parents[2]
PASSWORDS = {f"{name}_PASSWORD": f"chosen-for-{name}" for name in ("MONGODB", "NEO4J", "ELASTICSEARCH", "REDIS")}
TOKEN = {"KGREC_ADMIN_TOKEN": "chosen-for-the-api"}


@pytest.fixture(scope="module")
def config():
    program = HOME / "compose" / "bin" / "docker-compose"
    if not program.exists():
        create = "micromamba create --yes --quiet --channel conda-forge docker-compose --prefix"
        subprocess.run([*create.split(), HOME / "compose"], check=True)
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    return lambda variables: subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(config):
    result = config(PASSWORDS | TOKEN)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_is_built_in(config, missing):
    result = config(PASSWORDS | {missing: ""})
    assert result.returncode
    assert missing in result.stderr


def test_each_server_is_checked_kept_and_on_loopback_only(services):
    servers = services.keys() - {"worker", "api"}
    assert servers == {"mongodb", "neo4j", "elasticsearch", "redis"}
    for name in servers:
        assert {port["host_ip"] for port in services[name]["ports"]} == {"127.0.0.1"}
        assert services[name]["healthcheck"]["test"]
        assert [volume["type"] for volume in services[name]["volumes"]] == ["volume"]
        assert services["worker"]["depends_on"][name]["condition"] == "service_healthy"


def test_workers_can_scale_and_name_each_server_as_kgrec_expects(services):
    worker = services["worker"]
    assert not worker.keys() & {"ports", "container_name"}
    assert Path(worker["build"]["context"], worker["build"]["dockerfile"]).is_file()
    settings = {name.removeprefix("KGREC_").lower(): value for name, value in worker["environment"].items()}
    assert settings.keys() <= set(Settings.__struct_fields__)
    for store in BACK_ENDS:
        address = Address.parse(settings[store], store)
        host, port = address.host.split(":")
        assert address.scheme in " ".join(BACK_ENDS[store]).split()
        assert address.password == PASSWORDS[f"{host.upper()}_PASSWORD"]
        assert int(port) in [published["target"] for published in services[host]["ports"]]


def test_the_api_shares_the_workers_stores_and_alone_has_the_token(services):
    api, worker = services["api"], services["worker"]
    assert api["command"][:2] == ["kgrec", "serve"]
    assert api["environment"] == worker["environment"] | TOKEN
    assert [(port["host_ip"], port["target"]) for port in api["ports"]] == [("127.0.0.1", 8000)]
    assert (api["build"], api["depends_on"]) == (worker["build"], worker["depends_on"])
