"""Keeps only summaries, and reads the source again for each round of questions. Serves stream and Spark."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

from evalreport.common.errors import InputError
from evalreport.engines import Job, Subset, Summarise, SummaryBudget
from evalreport.engines.grouping import subsets
from evalreport.reading.decoding import Ledger, RowDecoder
from evalreport.sources.cells import Batch
from evalreport.sources.source import Source

T = TypeVar("T")
TOTAL_BINS, FEWEST_BINS, MOST_BINS = 2_000_000, 512, 1 << 17
TOTAL_CLUSTER_SUMS = 12_000_000


def _summarise(
    decoder: RowDecoder, questions: Mapping[Subset, Summarise], batch: Batch
) -> tuple[Ledger, dict[Subset, Any]]:
    rows, ledger = decoder.decode(batch)
    return ledger, {subset: questions[subset](part) for subset, part in subsets(rows, questions)}


class FoldingEngine:
    """Summarises each batch of a source, and adds the summaries up."""

    def __init__(self, name: str, source: Source, decoder: RowDecoder) -> None:
        self.name = name
        self.source = source
        self.decoder = decoder
        self.ledger = Ledger()

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """An equal share of a fixed total, so that memory does not grow with the rows."""
        bins = TOTAL_BINS // max(subsets * histograms, 1)
        if bins < FEWEST_BINS:
            raise InputError(
                f"--engine {self.name} cannot keep {subsets * histograms:,} score histograms "
                "(one per model, class and slice or period) in bounded memory. "
                "Ask for fewer slices or a longer --period, or use --engine memory."
            )
        return SummaryBudget(min(bins, MOST_BINS), TOTAL_CLUSTER_SUMS / subsets)

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. One pass over the source answers every job's next question."""
        results: dict[Subset, T] = {}
        questions = {subset: next(job) for subset, job in jobs.items()}
        while questions:
            found = self.source.fold(self.decoder.columns, partial(_summarise, self.decoder, questions))
            self.ledger, answers = found or (Ledger(), {})
            del found
            questions = {}
            while answers:
                subset, answer = answers.popitem()
                try:
                    questions[subset] = jobs[subset].send(answer)
                except StopIteration as done:
                    results[subset] = done.value
        return results
