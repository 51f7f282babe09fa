"""Runs clang-tidy on the C++ that has changed, after a Ninja build with the tests.

A source has changed if it, a header of ours that it includes, or its flags differ from when it
last passed. With no record of passes, it has changed if recent commits touched any of those files.

Nearly all of clang-tidy's time goes into the libraries' headers, so neighbouring sources are
checked as one file. A source is only ever blamed after it has been checked alone.
"""

import bisect
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CONFIG = ROOT / ".clang-tidy"
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "leadline" / "clang-tidy"
RECENT_SECONDS = 3 * 3600
GROUP_SIZE = 20


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    inputs: frozenset[Path]

    @functools.cached_property
    def record(self) -> Path:
        """The file whose presence says that this source, as it is now, has passed."""
        flags = " ".join(self.flags).replace(str(ROOT), "")
        contents = [digest(path) for path in sorted(self.inputs)]
        return PASSES / hashlib.sha256(repr((flags, digest(CONFIG), contents)).encode()).hexdigest()

    @functools.cached_property
    def private_names(self) -> set[str]:
        """Roughly, what its unnamed namespaces declare. A miss only costs time."""
        blocks = re.findall(
            r"^namespace \{$(.*?)^\}  // namespace$", self.path.read_text(), re.M | re.S
        )
        declaration = r"^(?:(?:class|struct) (\w+)|\w.*?(\w+)(?:\(| =))"
        names = {"".join(match) for match in re.findall(declaration, "".join(blocks), re.M)}
        return {name for name in names if not name.isupper()}  # Macros, such as TEST.


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def inputs_by_object() -> dict[str, frozenset[Path]]:
    inputs = {}
    for block in output_of("ninja", "-C", str(BUILD), "-t", "deps").strip().split("\n\n"):
        target, *lines = block.splitlines()
        paths = (Path(os.path.normpath(BUILD / line.strip())) for line in lines)
        ours = (
            path for path in paths if path.is_relative_to(ROOT) and "cmake_pch" not in path.name
        )
        inputs[target.partition(":")[0]] = frozenset(ours)
    return inputs


def sources() -> list[Source]:
    inputs = inputs_by_object()
    found = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if not path.is_relative_to(BUILD):
            # Clang cannot read GCC's precompiled headers.
            command = re.sub(r"-Winvalid-pch -include \S+", "", entry["command"])
            words = shlex.split(command)
            output = words.index("-o")
            found.append(Source(path, tuple(words[1:output]), inputs[words[output + 1]]))
    return found


def changed(everything: list[Source]) -> list[Source]:
    if PASSES.is_dir():
        return [source for source in everything if not source.record.exists()]
    newest = int(output_of("git", "log", "-1", "--format=%ct"))
    base = output_of("git", "rev-list", "-1", f"--before={newest - RECENT_SECONDS}", "HEAD").strip()
    if not base:
        return everything
    names = output_of("git", "diff", "--name-only", base)
    names += output_of("git", "ls-files", "--others", "--exclude-standard")
    touched = {ROOT / name for name in names.splitlines()}
    return [source for source in everything if CONFIG in touched or source.inputs & touched]


def grouped(due: list[Source]) -> list[list[Source]]:
    """Puts each source with others that have its flags, and none of its private names."""
    groups: list[list[Source]] = []
    for source in due:
        for group in groups:
            clash = any(source.private_names & other.private_names for other in group)
            if source.flags == group[0].flags and len(group) < GROUP_SIZE and not clash:
                group.append(source)
                break
        else:
            groups.append([source])
    return groups


def tidy(path: Path, flags: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    options = ["--quiet", f"--config-file={CONFIG}", str(path), "--", *flags, "-ferror-limit=0"]
    return subprocess.run(["clang-tidy-19", *options], cwd=BUILD, capture_output=True, text=True)


def suspects(group: list[Source]) -> set[Source]:
    """Checks the sources as one file, and returns those that may be at fault."""
    texts = [source.path.read_text() for source in group]
    ends = list(itertools.accumulate(text.count("\n") for text in texts))
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.write("".join(texts))
        joined.flush()
        result = tidy(Path(joined.name), group[0].flags)
    if result.returncode == 0:
        return set()
    lines = re.findall(rf"{re.escape(joined.name)}:(\d+):\d+: error", result.stdout)
    return {group[bisect.bisect_left(ends, int(line))] for line in lines} or set(group)


def check(group: list[Source]) -> bool:
    if len(group) == 1:
        result = tidy(group[0].path, group[0].flags)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
    elif blamed := suspects(group):
        # Two sources may merely use the same private name, so part them and look again.
        apart = blamed if len(blamed) < len(group) else set(group[::2])
        parts = [[s for s in group if s in apart], [s for s in group if s not in apart]]
        verdicts = [check(part) for part in parts]
        return all(verdicts)
    for source in group:
        source.record.touch()
    return True


def main() -> int:
    everything = sources()
    due = sorted(changed(everything), key=lambda source: source.path)
    PASSES.mkdir(parents=True, exist_ok=True)
    for source in set(everything) - set(due):
        source.record.touch()
    print(f"clang-tidy: {len(due)} of {len(everything)} sources have changed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check, sorted(grouped(due), key=len, reverse=True)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
