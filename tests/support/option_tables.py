"""Writes docs/options.md from the API's descriptors."""

from leadline import algorithms
from server_process import ROOT

PAGE = ROOT / "docs" / "options.md"

INTRODUCTION = """\
# Algorithm options

Each option is a keyword of `lab.fit` in Python, and a flag of `leadline fit` with `-` for `_`.
`./run docs` writes this page from the protos.
"""


def page_text() -> str:
    lines = [INTRODUCTION]
    for algorithm in algorithms.catalog().values():
        lines += [f"## `{algorithm.name}` ({algorithm.service})", ""]
        lines += ["| Option | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for option in algorithm.options.values():
            default = option.default and f"`{option.default}`"
            meaning = option.help.replace("*", r"\*").replace("|", r"\|")
            lines.append(f"| `{option.name}` | {default} | {option.allowed} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
