"""The sizes past which input is refused. Each is set well above real use."""

MAX_COLUMNS = 10_000  # of a design, each level of a category counted
MAX_POWER = 50
MAX_FORMULA_DEPTH = 50  # of brackets, signs and powers within each other
MAX_FORMULA_TOKENS = 500_000
MAX_FORMULA_STEPS = 1_000_000  # terms made while a formula is multiplied out, repeats counted
