"""One server's process, known by the id that was recorded when it started."""

import os
import pwd
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from services.install import IS_ROOT

START_SECONDS = 300
STOP_SECONDS = 30


class Server(ABC):
    def __init__(self, folder: Path, port: int, second_port: int) -> None:
        self.folder, self.port, self.second_port = folder, port, second_port
        self.log, self._record = folder / "output.log", folder.with_suffix(".pid")
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def url(self, workspace: str) -> str: ...

    @abstractmethod
    def configure(self) -> tuple[list[str | Path], dict[str, str]]:
        """Write the configuration into `folder`. Returns the command and its variables."""

    @abstractmethod
    def probe(self) -> None:
        """Raise unless the server answers a real request."""

    def pid(self) -> int | None:
        """The running server's id. Its start time is recorded too, since ids are reused."""
        if self._child:
            self._child.poll()  # or a dead child lingers
        if not self._record.exists():
            return None
        pid, _, started = self._record.read_text().partition(" ")
        return int(pid) if started and _start_time(int(pid)) == started else None

    def launch(self) -> None:
        """Start the process, unless it is running, and do not wait for it."""
        if self.pid():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        command, variables = self.configure()
        self.log.write_bytes(b"")
        user = pwd.getpwnam("nobody") if IS_ROOT else None  # the search servers refuse to run as root
        if user:
            for path in (self.folder, *self.folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                command,
                cwd=self.folder,
                env={"PATH": os.defpath, "HOME": str(self.folder), "LC_ALL": "C.UTF-8", **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
            )
        self._record.write_text(f"{self._child.pid} {_start_time(self._child.pid)}")

    def start(self) -> None:
        self.launch()
        deadline = time.monotonic() + START_SECONDS
        while self.pid() and time.monotonic() < deadline:
            with suppress(Exception):  # each driver has errors of its own for "not yet"
                return self.probe()
            time.sleep(0.3)
        raise RuntimeError(f"{self.folder.name} did not start. {self.log} ends:\n{self.log.read_text()[-3000:]}")

    def stop(self) -> None:
        self._end(signal.SIGTERM)
        self.kill()

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def restart(self) -> None:
        """A crash, and the start that follows it."""
        self.kill()
        self.start()

    def _end(self, how: signal.Signals) -> None:
        if pid := self.pid():
            os.killpg(pid, how)  # the group, as Elasticsearch's launcher starts a second process
            deadline = time.monotonic() + STOP_SECONDS
            while self.pid() and time.monotonic() < deadline:
                time.sleep(0.1)


def _start_time(pid: int) -> str:
    """Empty if there is no such process, or it has ended."""
    command = ["ps", "-o", "stat=,lstart=", "-p", str(pid)]
    listed = subprocess.run(command, capture_output=True, text=True, env={"PATH": os.defpath, "TZ": "UTC"}).stdout
    state, _, started = listed.strip().partition(" ")
    return "" if state.startswith("Z") else started.strip()
