"""The sizes past which input is refused. Each is set well above real use."""

MAX_COLUMNS = 10_000  # of a design, each level of a category counted
MAX_POWER = 50
MAX_FORMULA_DEPTH = 50  # of brackets, signs and powers within each other
MAX_FORMULA_TOKENS = 500_000
MAX_FORMULA_STEPS = 1_000_000  # terms made while a formula is multiplied out, repeats counted
MAX_LINE_BYTES = 32 << 20  # of one row of a text file
MAX_JSON_VALUES = 1_000_000  # on one line of JSON Lines, nested ones counted
MAX_FILE_COLUMNS = 200_000
MAX_SHEET_CELLS = 50_000_000  # in the rectangle that a sheet's cells span
FREE_SHEET_CELLS = 5_000_000  # past these, a sheet may span one for each byte of its XML
MAX_WORKBOOK_BYTES = 2 << 30  # once unpacked
MAX_EXPANSION = 400  # how many times larger a gzip or xlsx file may become,
FREE_EXPANSION_BYTES = 128 << 20  # once it has passed this size
MAX_CLUSTER_CELLS = 200_000_000  # clusters times columns, for clustered errors
MAX_FOLDS = 1_000
MAX_GROUP_CELLS = 100_000_000  # groups times the sums that each keeps
MAX_ALPHAS = 10_000  # penalties on one path
MAX_CLASSES = 1_000  # of a target
MAX_RESTARTS = 10_000  # of k-means
