"""Installing the servers' programs into a cache folder, once."""

import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

IS_ROOT = os.geteuid() == 0
# Root runs the servers as `nobody`, who cannot reach into root's home.
CACHE = Path("/var/cache") if IS_ROOT else Path.home() / ".cache"
HOME = Path(os.environ.get("KGREC_SERVICES_HOME") or CACHE / "kgrec-services").absolute()
PROGRAMS = HOME / "programs"
CONDA, JARS, ELASTICSEARCH = PROGRAMS / "conda", PROGRAMS / "jars", PROGRAMS / "elasticsearch"
OPENSEARCH = CONDA / "libexec" / "opensearch"

PACKAGES = ["mongodb=8.3", "redis-server=8", "opensearch=3.5"]
POM = Path(__file__).with_name("pom.xml")


def install() -> None:
    os.umask(0o022)
    HOME.mkdir(parents=True, exist_ok=True)
    done, wanted = PROGRAMS / "installed", sha256(f"{PACKAGES}{POM.read_text()}".encode()).hexdigest()
    with FileLock(HOME / "install.lock"):
        if done.exists() and done.read_text() == wanted:
            return
        if missing := [tool for tool in ("micromamba", "mvn", "java") if not shutil.which(tool)]:
            sys.exit(f"installing the servers needs micromamba, Maven and Java 17 or 21; not on the PATH: {missing}")
        print(f"Installing the servers into {PROGRAMS}", file=sys.stderr)
        shutil.rmtree(PROGRAMS, ignore_errors=True)
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", CONDA, "--channel", "conda-forge", *PACKAGES)
        _run("mvn", "-B", "-q", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={JARS}")
        (archive,) = JARS.glob("elasticsearch-*.zip")
        shutil.unpack_archive(archive, PROGRAMS)
        archive.unlink()
        (PROGRAMS / archive.stem).rename(ELASTICSEARCH)
        for script in (ELASTICSEARCH / "bin").iterdir():
            script.chmod(0o755)
        (OPENSEARCH / "plugins").mkdir(exist_ok=True)
        done.write_text(wanted)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
