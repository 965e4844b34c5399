"""The sizes past which input is refused. Each is set well above real use."""

MAX_COLUMNS = 10_000  # of a design, each level of a category counted
MAX_POWER = 50
