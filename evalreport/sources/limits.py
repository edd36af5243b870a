"""Sizes beyond which input is refused. docs/input.md lists them."""

COLUMNS = 20_000
CLASSES = 5_000
TAGS = 1_000
MODELS = 100  # in long format
LINE_BYTES = 4 << 20
UNPACKED_BYTES = 200 << 30
UNPACKED_RATIO = 500  # applies past UNPACKED_FREE_BYTES, since small files pack unusually well
UNPACKED_FREE_BYTES = 256 << 20
WHOLE_FILE_BYTES = 2 << 30  # Excel and JSON arrays, which cannot be read in pieces
SHEET_CELLS = 20_000_000  # in the rectangle around a workbook's cells, when under 1% of it is filled
MAGNITUDE = 1e30
EXPLORED_COLUMNS = 60
SURVEYED_TO_EXPLORE = 300
LISTED_IN_ALL_PERIODS = 5_000_000  # by a volume such as 30/day, on the engines that keep only summaries
PERIODS = 1_000
STREAMED_DISTINCT_VALUES = 500_000
