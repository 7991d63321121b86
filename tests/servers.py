"""Real processes for tests and benchmarks: alphatree itself, databases of their own, and a small client."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import psycopg
import pymysql


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=30, pause=0.05):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"It did not happen within {seconds} s."
        time.sleep(pause)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def ok(response):
    """The JSON of an answer that must be a success."""
    assert response.is_success, f"{response.status_code} {response.text[:500]}"
    return response.json() if response.content else None


def refusal(response, status=422):
    """The detail of an answer that must be a problem with this status."""
    assert response.status_code == status, f"{response.status_code} {response.text[:500]}"
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


class Api(httpx2.Client):
    """An HTTP client with the steps that most tests begin with."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False)

    def upload(self, table, **query):
        """Store a file's bytes, a list of rows or a dict of columns."""
        if isinstance(table, bytes):
            return ok(self.post("/v1/datasets", content=table, params=query))
        return ok(
            self.post("/v1/datasets", json={"rows" if isinstance(table, list) else "columns": table}, params=query)
        )

    def submit(self, table, target="y", wait=0, **fields):
        """Ask for a tree on a table, or on the dataset with that id, and return the response."""
        dataset_id = table if isinstance(table, str) else self.upload(table)["id"]
        return self.post(
            "/v1/trees", json={"dataset_id": dataset_id, "target": target, **fields}, params={"wait": wait}
        )

    def grow(self, table, target="y", **fields):
        tree = ok(self.submit(table, target, wait=100, **fields))
        assert tree["status"] == "ready", tree
        return tree

    def tree(self, tree, wait=0):
        return ok(self.get(f"/v1/trees/{tree['id']}", params={"wait": wait}))

    def predict(self, model_id, rows, **query):
        return ok(self.post(f"/v1/models/{model_id}/predict", json={"rows": rows}, params=query))


class Server:
    """`alphatree serve`, or another of its commands, with settings given as `max_rows=10`.

    `through` is a program that sets the scene and then runs it, such as `["prlimit", "--nofile=64"]`.
    """

    def __init__(self, folder, database_url=None, command=("serve",), through=(), **settings):
        self.folder = Path(folder)
        self.database_url = database_url or f"sqlite:///{self.folder / 'alphatree.db'}"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api(self.url, key=settings.get("api_keys", "").split(",")[0])
        self.log_path = self.folder / f"alphatree-{self.port}.log"
        self.process = None
        self._serves = command[0] == "serve"
        self._command = [*through, sys.executable, "-m", "alphatree_service", *command]
        self._command += ["--port", str(self.port)] if self._serves else []
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("ALPHATREE_")}
        for name, value in {"database_url": self.database_url, **settings}.items():
            self._environment[f"ALPHATREE_{name.upper()}"] = str(value)

    def start(self, wait=True):
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self._command, env=self._environment, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        eventually(self._is_ready, seconds=300)  # The first start compiles the kernels.
        return self

    def stop(self):
        """Ask it to stop, as a container's runtime does, and return its exit code."""
        if self.process.poll() is None:
            self.signal(signal.SIGCONT)
            self.process.terminate()
            try:
                self.process.wait(40)
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        return self.process.returncode

    def kill(self):
        """kill -9 the main process alone."""
        self.process.kill()
        self.process.wait()

    def signal(self, number):
        """Signal it with all its children."""
        os.killpg(self.process.pid, number)

    def children(self):
        """The processes that grow trees and read files."""
        return [child for template in psutil.Process(self.process.pid).children() for child in template.children()]

    def peak_bytes(self):
        """The most memory that any one of its living processes has held."""
        reports = (Path(f"/proc/{each.pid}/status").read_text() for each in (self.process, *self.children()))
        return max(1024 * int(peak) for report in reports for peak in re.findall(r"VmHWM:\s*(\d+)", report))

    def log(self):
        """What it has written since it was last started."""
        return self.log_path.read_bytes()[self._log_start :].decode()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.api.close()

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        if not self._serves:
            return "The worker is ready" in self.log()
        try:
            return self.api.get("/health/ready").is_success
        except httpx2.TransportError:
            return False


class Postgres:
    """A cluster in a temporary folder, on a free port of this machine."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="alphatree-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    @staticmethod
    def programs():
        """The folder of Postgres's programs, or None."""
        if found := shutil.which("initdb"):
            return Path(found).parent
        return max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "--log", str(self.folder / "log"), "--options", options)
        return self

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")  # As if it crashed, and with no slow checkpoint.

    @contextmanager
    def frozen(self):
        """Its kernel still accepts connections and data, but nothing answers."""
        leader = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        leader.suspend()
        try:
            for process in leader.children():
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in (*leader.children(), leader):
                process.resume()

    def new_database(self):
        """The URL of a new, empty database."""
        address, name = f"postgresql://postgres@127.0.0.1:{self.port}", f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.programs() / program, "--pgdata", self.folder / "data", *arguments]
        result = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


class MySQL:
    """A server in a folder, reached through a socket there."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._command = [self.program(), "--no-defaults", f"--datadir={self.folder / 'data'}", "--skip-log-bin"]
        self._command += ["--user=root"] * (os.geteuid() == 0) + [f"--log-error={self.folder / 'log'}"]

    @staticmethod
    def program():
        """The mysqld that .ci/run installs, or one on the PATH, or None."""
        return shutil.which("mysqld", path=Path(__file__).parents[1] / ".mysql/bin") or shutil.which("mysqld")

    def connect(self):
        """A connection, or None while the server is starting."""
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(pymysql.OperationalError):
            return pymysql.connect(unix_socket=str(self.folder / "socket"), user="root", autocommit=True)

    def __enter__(self):
        subprocess.run([*self._command, "--initialize-insecure"], check=True)
        options = [
            "--skip-networking",
            "--mysqlx=OFF",
            "--performance-schema=OFF",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        self._process = subprocess.Popen([*self._command, *options, f"--socket={self.folder / 'socket'}"])
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
