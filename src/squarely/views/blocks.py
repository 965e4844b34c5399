"""The parts of a small document. Each is written once, and shown in a terminal or as HTML.

Blocks hold plain text, already in the reader's language. They escape it themselves.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Protocol

from rich.cells import cell_len

from squarely.showing import Text
from squarely.views.text import aligned, fill, pad, paragraph, safe


class Block(Protocol):
    def lines(self) -> list[str]:
        """For a terminal: within its width, and with nothing that it would obey."""

    def html(self) -> str: ...


@dataclass(frozen=True)
class Heading:
    text: str

    def lines(self) -> list[str]:
        lines = paragraph(self.text)
        return [*lines, "-" * max(map(cell_len, lines))]

    def html(self) -> str:
        return f"<h3>{escaped(self.text)}</h3>"


@dataclass(frozen=True)
class Paragraph:
    text: str

    def lines(self) -> list[str]:
        return paragraph(self.text) if self.text else []

    def html(self) -> str:
        return f"<p>{escaped(self.text)}</p>" if self.text else ""


@dataclass(frozen=True)
class Notes:
    """Remarks, each on a line of its own."""

    notes: Sequence[str]

    def lines(self) -> list[str]:
        return [line for note in self.notes for line in paragraph(note)]

    def html(self) -> str:
        items = "".join(f"<li>{escaped(note)}</li>" for note in self.notes)
        return f'<ul class="notes">{items}</ul>' if items else ""


@dataclass(frozen=True)
class Equation:
    """Lines break between its pieces, such as "y =", "2" and "+ 3 × x"."""

    pieces: Sequence[str]

    def lines(self) -> list[str]:
        return fill(map(safe, self.pieces), "    ")

    def html(self) -> str:
        pieces = " ".join(f"<span>{escaped(piece)}</span>" for piece in self.pieces)
        return f'<p class="equation">{pieces}</p>'


@dataclass(frozen=True)
class Grid:
    """A table of cells. The first column names the rows; the rest are figures, but for `left`."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    left: Sequence[int] = ()  # the places of other columns of words
    total: bool = False  # whether the last row sums the others

    @staticmethod
    def of(
        columns: Mapping[str, Sequence[str]], note: str = "", left: Sequence[int] = ()
    ) -> "Grid":
        return Grid(list(columns), list(zip(*columns.values(), strict=True)), note, left)

    def lines(self) -> list[str]:
        lines = aligned(zip(self.headings, *self.rows, strict=True), self.left)
        return lines + (["", *paragraph(self.note)] if self.note else [])

    def html(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            kinds = [' class="words"' * (not at or at in self.left) for at in range(len(cells))]
            pairs = zip(kinds, map(escaped, cells), strict=True)
            return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

        rows = [line(row, "td") for row in self.rows]
        foot = f"<tfoot>{rows.pop()}</tfoot>" if self.total else ""
        note = f'<p class="note">{escaped(self.note)}</p>' if self.note else ""
        return (
            f'<div class="scroll"><table class="grid"><thead>{line(self.headings, "th")}</thead>'
            f"<tbody>{''.join(rows)}</tbody>{foot}</table></div>{note}"
        )


@dataclass(frozen=True)
class Figures:
    """Scores and the like: for each, a short name, its value and what it means."""

    rows: Sequence[tuple[str, str, str]]

    def lines(self) -> list[str]:
        rows = [[safe(each) for each in row] for row in self.rows]
        names, values = (max((cell_len(row[at]) for row in rows), default=0) for at in (0, 1))
        return [
            line
            for name, value, meaning in rows
            for line in paragraph(
                f"{pad(name, names)}  {pad(value, values)}  {meaning}",
                " " * min(names + values + 4, 40),
            )
        ]

    def html(self) -> str:
        rows = "".join(
            f'<tr><th class="words">{escaped(name)}</th><td>{escaped(value)}</td>'
            f'<td class="words">{escaped(meaning)}</td></tr>'
            for name, value, meaning in self.rows
        )
        return f'<table class="figures"><tbody>{rows}</tbody></table>'


def escaped(text: object) -> str:
    return escape(safe(text))


def as_text(blocks: Iterable[Block]) -> Text:
    blocks = tuple(blocks)
    text = Text("\n\n".join("\n".join(lines) for block in blocks if (lines := block.lines())))
    text.blocks = blocks
    return text
