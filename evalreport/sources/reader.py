"""What every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

from evalreport.sources.cells import Batch

BATCH_CELLS = 1 << 20


class FileReader(ABC):
    """One file, sheet or table."""

    name: str
    columns: list[str]
    estimated_rows: int
    notes: Sequence[str] = ()
    delimiter: str | None = None

    @abstractmethod
    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """The columns' values. Those in `as_written` must not lose their spelling to a number type."""

    def sample(self) -> Batch:
        """Some first rows of every column."""
        columns = list(dict.fromkeys(self.columns))
        return {name: values.slice(0, 1000) for name, values in next(self.batches(columns, ()), {}).items()}

    def place(self, row: int) -> str:
        """Where a reader finds this row, counted from 0 over all batches."""
        return f"row {row + 1}"
