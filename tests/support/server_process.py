"""A real server for tests and benchmarks."""

import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LEADLINE_BUILD", ROOT / "build")).resolve()


def start_listening(command: list[str | Path], log: Path) -> tuple[subprocess.Popen[str], str]:
    """Starts a program that prints "listening on ADDRESS" when ready, and returns that address."""
    with log.open("a") as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
    assert process.stdout is not None
    for line in process.stdout:
        if line.startswith("listening on "):
            return process, line.split()[-1]
    raise RuntimeError(f"{command[0]} ended with code {process.wait()}:\n{log.read_text()}")


class Server:
    """`leadline serve` on free loopback ports, which it keeps across restarts."""

    def __init__(self, folder: Path, *flags: str) -> None:
        self.data_dir = folder / "data"
        self.log = folder / "server.log"
        self.address = "127.0.0.1:0"
        self.http = "127.0.0.1:0"
        self.flags = flags
        self.start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        place: list[str | Path] = ["--data-dir", self.data_dir, "--listen", self.address]
        command = [BUILD / "leadline", "serve", *place, "--http", self.http, *self.flags]
        self.process, self.address = start_listening(command, self.log)
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().split()[-1]
        self.http = self.url.removeprefix("http://")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Stops the server gracefully, and returns its exit code."""
        self.process.send_signal(how)
        code = self.process.wait()
        assert self.process.stdout is not None
        self.process.stdout.close()
        return code

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        """Kills the server with SIGKILL, and starts it on the same data and port."""
        self.kill()
        self.start()

    def peak_megabytes(self) -> float:
        """The most memory that the server has held."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
