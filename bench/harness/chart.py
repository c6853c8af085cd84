"""The cpu suite's results as an SVG chart: a row of dots for each workload."""

import math
from html import escape

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "floor": "#999999",
    "mote": "#0072b2",
    "rust-sdk": "#d55e00",
    "js-sdk": "#e69f00",
    "python-sdk": "#009e73",
}
WIDTH, LEFT, RIGHT, TOP, ROW = 800, 250, 770, 70, 30
# The axis is logarithmic, in multiples of mote's cost.
TICKS = (0.01, 0.1, 1, 10, 100, 1000)


def _x(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return LEFT + (RIGHT - LEFT) * min(1, max(0, share))


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _dot(x: float, y: float, name: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="6" fill="{COLOURS[name]}"/>'


def _rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#ddd"/>'


def draw(costs: dict[str, dict[str, float]]) -> str:
    rows = {label: row for label, row in costs.items() if "mote" in row and len(row) > 1}
    bottom = TOP + ROW * len(rows)
    shapes = [_text(LEFT, 16, "CPU time, in multiples of mote's. Further left is cheaper.")]
    for index, name in enumerate(COLOURS):
        shapes += [_dot(LEFT + 6 + index * 100, 40, name), _text(LEFT + 18 + index * 100, 40, name)]
    for tick in TICKS:
        shapes.append(_rule(_x(tick), TOP - ROW / 2, _x(tick), bottom - ROW / 2))
        shapes.append(_text(_x(tick), bottom, f"{tick:,}", "middle"))
    for index, (label, row) in enumerate(rows.items()):
        y = TOP + ROW * index
        shapes += [_text(LEFT - 15, y, label, "end"), _rule(LEFT, y, RIGHT, y)]
        shapes += [_dot(_x(row[name] / row["mote"]), y, name) for name in COLOURS if name in row]
    size = f'width="{WIDTH}" height="{bottom + ROW}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
