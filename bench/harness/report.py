"""Output: Markdown on stdout, progress on stderr."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

MIB = 1024 * 1024


@dataclass(frozen=True)
class Target:
    claim: str
    measured: str
    met: bool


def mib(size: float) -> str:
    return f"{size / MIB:.1f} MiB"


def figure(number: float) -> str:
    """Three digits are more than the machine's noise allows."""
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}"


def ratio(what: str, measured: float, limit: float) -> Target:
    return Target(f"{what} is at most {limit:.3g}", f"{measured:.2f}", measured <= limit)


def at_most(what: str, size: float, limit: float) -> Target:
    return Target(f"{what} is at most {mib(limit)}", mib(size), size <= limit)


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first column holds names, and the others figures."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    for row in [header, rule, *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_targets(targets: Sequence[Target]) -> None:
    for target in targets:
        verdict = "met" if target.met else "MISSED"
        print(f"- {verdict}: {target.claim} ({target.measured})")
