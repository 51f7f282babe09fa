"""Generates the `leadline.v1` message modules when the package is built.

Run it as a script to refresh them in an editable install.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
# A source distribution carries its own copy of the protos and the licence.
PROJECT = HERE if (HERE / "proto").is_dir() else HERE.parents[1]

# protoc's own modules refuse any runtime older than the protoc that wrote them. These make the same
# calls without that check, so that one wheel fits whichever protobuf a lab's other software needs.
MODULE = """\
# Generated from {source}.
from google.protobuf import descriptor_pool as _pool
from google.protobuf.internal import builder as _builder
{imports}

DESCRIPTOR = _pool.Default().AddSerializedFile({serialized!r})
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def module_name(proto: str) -> str:
    return proto.removesuffix(".proto").replace("/", ".") + "_pb2"


def module_text(file: FileDescriptorProto) -> str:
    imports = "\n".join(f"import {module_name(name)} as _" for name in file.dependency)
    return MODULE.format(source=file.name, imports=imports, serialized=file.SerializeToString())


def generate(root: Path) -> Path:
    """Writes the package `leadline/v1` under `root`, and returns its folder."""
    package = root / "leadline" / "v1"
    shutil.rmtree(package, ignore_errors=True)
    package.mkdir(parents=True)
    protos = PROJECT / "proto"
    sources = sorted(path.relative_to(protos).as_posix() for path in protos.rglob("*.proto"))
    descriptors = package / "descriptors"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I."]
    outputs = [f"--pyi_out={root}", f"--descriptor_set_out={descriptors}"]
    subprocess.run([*protoc, *outputs, *sources], cwd=protos, check=True)
    for file in FileDescriptorSet.FromString(descriptors.read_bytes()).file:
        (package / f"{Path(file.name).stem}_pb2.py").write_text(module_text(file), encoding="utf-8")
    descriptors.unlink()
    modules = [f"{Path(source).stem}_pb2" for source in sources]
    (package / "__init__.py").write_text(
        f"from . import {', '.join(modules)}\n\n__all__ = {modules}\n"
        f"FILES = [{', '.join(f'{module}.DESCRIPTOR' for module in modules)}]\n",
        encoding="utf-8",
    )
    return package


# The base has had different numbers of type parameters in different versions of hatchling.
class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        include = build_data["force_include"]
        if self.target_name == "sdist":
            include[str(PROJECT / "proto")] = "proto"
            include[str(PROJECT / "LICENSE")] = "LICENSE"
        elif version == "editable":
            generate(HERE / "src")
        else:
            include[str(generate(Path(self.scratch.name)))] = "leadline/v1"
            include[str(PROJECT / "LICENSE")] = "leadline/LICENSE"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


if __name__ == "__main__":
    generate(HERE / "src")
