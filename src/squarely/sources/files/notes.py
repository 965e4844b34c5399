"""What was skipped or assumed, gathered so that a second pass or a second file repeats nothing."""

from squarely.sources.files.scales import Scales


class Notes:
    """Phrases in the order first met, each with the places where it applied."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}
        self._scales: dict[str, Scales] = {}

    def add(self, phrase: str, *places: str) -> None:
        self._places.setdefault(phrase, {}).update(dict.fromkeys(places))

    def scales(self, column: str) -> Scales:
        """How a column's numbers have been taken so far."""
        return self._scales.get(column) or self._scales.setdefault(column, Scales(column))

    def update(self, other: "Notes") -> None:
        for phrase, places in other._places.items():
            self.add(phrase, *places)
        for column, scales in other._scales.items():
            for part, cell in scales.cells.items():
                self.scales(column).add(part, cell)

    def phrases(self) -> tuple[str, ...]:
        return tuple(
            f"{phrase} ({some(list(places))})" if places else phrase
            for phrase, places in self._places.items()
        )


def some(items: list[str], limit: int = 3) -> str:
    """A list in words, cut short if it is long."""
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
