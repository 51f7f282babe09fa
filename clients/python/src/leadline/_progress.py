"""Progress bars, shown only for long work in a terminal or a notebook."""

from typing import Any

_QUIET_SECONDS = 0.5


def bar(label: str, total: float, shown: bool | None) -> Any:
    from tqdm.auto import tqdm  # Slow to import, and campaigns never need it.

    return tqdm(
        desc=label,
        total=total,
        disable=None if shown is None else not shown,
        delay=0 if shown else _QUIET_SECONDS,
        leave=False,
        bar_format="{l_bar}{bar}| {elapsed}{postfix}",
    )
