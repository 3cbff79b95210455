#!/usr/bin/env python3
"""Prints an SVG bar chart of each peer's figures over tenure's, from a file that compare.py saved."""

import argparse
import math
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

from results import SUBJECT, load, mean, ratios

FIGURES = {"seconds": "time", "rss_mib": "peak memory", "max_step_ms": "longest step"}
MEAN = "geometric mean"
WIN, LOSS, INK, FAINT = "#2b6cb0", "#dd6b20", "#1a202c", "#a0aec0"
# In pixels. A panel has one peer's bars, and keeps `VALUE` free on their right for the numbers.
LABELS, PANEL, VALUE, TOP, ROW, BAR = 130, 220, 60, 92, 26, 16


class Scale(NamedTuple):
    """Logarithmic, so that half as fast and twice as fast draw bars of one length."""

    low: float
    high: float

    def offset(self, ratio: float) -> float:
        return (PANEL - VALUE) * math.log(ratio / self.low) / math.log(self.high / self.low)


def text(x: float, y: float, content: str, bold: bool = False, attributes: str = "") -> str:
    weight = ' font-weight="600"' * bold
    return f'<text x="{x:.1f}" y="{y:.1f}"{weight}{attributes}>{escape(content)}</text>'


def panel(left: float, peer: str, values: dict[str, float], rows: list[str], scale: Scale) -> Iterator[str]:
    even = left + scale.offset(1)
    yield text(even, TOP - 12, peer, bold=True)
    for index, row in enumerate(rows):
        top = TOP + index * ROW + (ROW - BAR) / 2
        if row not in values:
            yield text(even + 6, top + 12, "not run", attributes=f' fill="{FAINT}"')
            continue
        start, end = sorted((even, left + scale.offset(values[row])))
        colour = WIN if values[row] >= 1 else LOSS
        yield f'<rect x="{start:.1f}" y="{top:.1f}" width="{end - start:.1f}" height="{BAR}" fill="{colour}"/>'
        yield text(end + 6, top + 12, f"{values[row]:.2f}", bold=row == MEAN)
    yield f'<path d="M{even:.1f} {TOP}v{len(rows) * ROW}" stroke="{INK}"/>'


def chart(panels: dict[str, dict[str, float]], rows: list[str], figure: str) -> Iterator[str]:
    values = [value for bars in panels.values() for value in bars.values()]
    scale = Scale(min(1, *values), max(2, *values))
    width, height = LABELS + max(2, len(panels)) * PANEL, TOP + len(rows) * ROW + 16
    title = f"Peer's {figure} divided by {SUBJECT}'s"
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    yield f"<title>{escape(title)}</title>"
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield text(16, 28, title, bold=True, attributes=' font-size="16"')
    yield text(16, 48, f"Right of the line, {SUBJECT} wins. The scale is logarithmic.")
    yield f'<path d="M16 {TOP + (len(rows) - 1) * ROW}H{width - 16}" stroke="{FAINT}"/>'
    for index, row in enumerate(rows):
        yield text(16, TOP + index * ROW + 17, row, bold=row == MEAN)
    for index, (peer, bars) in enumerate(panels.items()):
        yield from panel(LABELS + 10 + index * PANEL, peer, bars, rows, scale)
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "--peers", nargs="+", default=["fastest-java", "gc-arena+mi", "rc+mi"], metavar="NAME"
    )
    parser.add_argument("--figure", default="seconds", choices=FIGURES)
    args = parser.parse_args()
    try:
        outcomes = load(args.results)
        table = ratios(outcomes)
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        sys.exit(f"chart.py: cannot read {args.results} as results of compare.py: {error!r}")
    if missing := [peer for peer in args.peers if peer not in table]:
        parser.error(f"the results have no {missing}; choose --peers from {list(table)}")

    panels = {}
    for peer in args.peers:
        samples = table[peer] | {MEAN: mean(table[peer].values())}
        panels[peer] = {row: getattr(sample, args.figure) for row, sample in samples.items()}
    print("\n".join(chart(panels, [*outcomes, MEAN], FIGURES[args.figure])))


if __name__ == "__main__":
    main()
