"""A decision tree: its first questions, the features that matter, and what it predicts."""

from typing import Any

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.models.tree import Tree
from squarely.models.tree.rules import branches
from squarely.views.plots import classic
from squarely.views.plots.canvas import Chart, label
from squarely.views.plots.regions import prediction_charts
from squarely.views.plots.style import FAINT, LINE, MUTED, PALETTE
from squarely.views.summaries.linear import row_count
from squarely.views.summaries.tree import prediction, ranked, worded

_BOXES, _DEPTH = 8, 4  # of the diagram: at the ends of its branches, and questions on the way
_BARS = 15


def charts(model: Tree, data: Dataset | None, seed: int) -> list[Chart]:
    own = [_diagram(model), *([_importances(model)] if ranked(model) else [])]
    return [*own, *prediction_charts(model, data, seed), *classic.score_charts(model, data, seed)]


def _diagram(model: Tree) -> Chart:
    """As an outline, a line to a node, which leaves room for long names."""
    child, lines = model.nodes.child, _outline(model)

    def draw(ax: Any) -> None:
        ax.set(xlim=(-0.3, 16), ylim=(max(len(lines), 8) - 0.4, -0.6))
        ax.set_axis_off()
        shown = {node for node, *_ in lines}
        for at, (node, depth, above, text) in enumerate(lines):
            if depth:
                ax.plot([depth - 1, depth - 1, depth], [above, at, at], color=FAINT, lw=1, zorder=1)
            values, ends = model.nodes.values[node], not child[node] or child[node] not in shown
            colour = PALETTE[values.argmax() % len(PALETTE)] if model.schema.classes else LINE
            look = {"color": colour if ends else FAINT, "mfc": "white" if child[node] else colour}
            ax.plot(depth, at, "o", ms=7 if ends else 4, **look)
            words = ax.text(depth + 0.4, at, label(text, 30), va="center", size=8.5)
            if ends:
                answer = f" → {label(prediction(model, node), 12)} ({model.nodes.rows[node]:,})"
                ax.annotate(
                    answer, (1, 0), xycoords=words, va="bottom", size=8.5, color=colour
                ).set_in_layout(False)

    cut = len(lines) < len(child)
    note = sentences(
        tr("Each branch ends in its prediction and its number of rows."),
        tr("Hollow ends split further.") if cut else "",
    )
    return Chart("tree", tr("The first splits") if cut else tr("The tree"), note, draw)


def _outline(model: Tree) -> list[tuple[int, int, int, str]]:
    """For each line: its node, its depth, its parent's line and its text."""
    child, gains = model.nodes.child, model.nodes.gains
    opened, ends = set(), {0: 0}
    while len(ends) < _BOXES and (more := [n for n, d in ends.items() if child[n] and d < _DEPTH]):
        opened.add(node := max(more, key=gains.__getitem__))
        ends |= dict.fromkeys((int(child[node]), int(child[node]) + 1), ends.pop(node) + 1)
    lines: list[tuple[int, int, int, str]] = []
    waiting = [(0, 0, 0, row_count(model.n))]
    while waiting:
        lines.append(waiting.pop())
        if (node := lines[-1][0]) in opened:
            feature, *sides = branches(model, node)
            for side in (1, 0):
                text = worded(model, feature, sides[side])
                waiting.append((int(child[node]) + side, lines[-1][1] + 1, len(lines) - 1, text))
    return lines


def _importances(model: Tree) -> Chart:
    names, shares = zip(*ranked(model)[:_BARS], strict=True)

    def draw(ax: Any) -> None:
        bars = ax.barh(range(len(names)), shares, color=LINE, height=0.6)
        ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3, color=MUTED, size=9)
        ax.set_yticks(range(len(names)), [label(name, 22) for name in names])
        ax.set(xticks=[], xlim=(0, 1.18 * shares[0]), ylim=(max(len(names), 5) - 0.4, -0.6))
        ax.grid(False)
        ax.spines["bottom"].set_visible(False)

    note = tr("Importance is a feature's share of what all the splits gained.")
    return Chart("importances", tr("Which features matter"), note, draw)


classic.register(Tree, charts)
