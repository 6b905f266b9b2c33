"""Puts the report of one or several comparisons into their folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ..formatting import MISSING, counted
from ..statistics.measures import MEASURES
from ..statistics.summary import paired_differences, summarise
from ..studies.labels import distinct
from ..studies.running import Comparison
from . import findings, pictures
from .page import Folder, Part, Section
from .record import record_of
from .tables import Table, as_table, ranking, with_optimum, write_csv

MOST_PAIRED = 12
_RANKING = (
    "A gap is cost / optimum − 1, as a mean over the allowed runs: those that break no hard "
    "constraint. Methods are ranked by their share of allowed runs, and then by gap. A feasible "
    "run has no violation at all. Intervals are over instances and seeds, and allow for rare large "
    "gaps. A method without a proof that met the best cost on every instance has none."
)
_PAIRS = (
    "By how many points the row's gap is below the column's, on the instances where both were "
    "always allowed, with a 95% interval. Bold on blue: the row is better. Italic on orange: it "
    "is worse. Plain: these runs do not tell. Each interval is for its own pair, so among many "
    "equal methods up to one pair in twenty would be marked."
)


def write_report(comparisons: list[Comparison], path: Path) -> list[Path]:
    """Returns the files written."""
    folder, records = Folder(path), [record_of(done) for done in comparisons]
    folder.write_runs(pd.concat([done.runs for done in comparisons]), records)
    families = distinct(done.study.instances[0].instance.family for done in comparisons)
    parts = [
        _part(done, record, folder, f"{family}-" if len(comparisons) > 1 else "")
        for done, record, family in zip(comparisons, records, families, strict=True)
    ]
    folder.write_page(parts)
    return folder.written


def _part(done: Comparison, record: dict[str, Any], folder: Folder, prefix: str) -> Part:
    summary, pairs = summarise(done.runs), paired_differences(done.runs)
    write_csv(pairs, folder.file(f"tables/{prefix}pairs.csv"))
    caption = (
        f"{done.study.title}: optimality gaps on {counted(len(done.study.instances), 'instance')}"
    )
    ranked = ranking(summary)
    folder.write_table(f"{prefix}summary", summary.reset_index(), ranked, caption)

    def sections() -> Iterator[Section]:
        yield Section("", _RANKING, ranked)
        if (failed := findings.failures(done)).rows:
            text = "A failed run counts as not allowed. The same command tries it again."
            yield Section("Failures", text, failed)
        yield Section("How they were compared", items=list(findings.conditions(done)))
        if done.study.measures:
            yield _measures(done, folder, prefix)
        if len(summary) > 1:
            yield _pairs(list(summary.index[:MOST_PAIRED]), pairs)
        for title, drawn in pictures.sections(done, summary):
            if images := folder.images(drawn, prefix):
                yield Section(title, images=images)
        stated = {
            name: value for name, value in record.items() if name not in ("instances", "agents")
        }
        text = "record.json also has each instance's fingerprint, and runs.csv every run."
        yield Section("Record", text, code=json.dumps(stated, indent=1, ensure_ascii=False))

    answer = findings.answer(done.runs, summary, pairs)
    if failed := summary["failed"].sum():
        answer += f" {counted(failed, 'run')} failed."
    return Part(done.study.title, answer, list(sections()))


def _measures(done: Comparison, folder: Folder, prefix: str) -> Section:
    swept = list(done.study.instances[0].swept)
    asked = (MEASURES[name] for name in done.study.measures)
    means = with_optimum(done.runs, {m.title: m for m in asked if m.applies_to(done.runs)}, swept)
    table = as_table(means, len(swept) + 1)
    folder.write_table(f"{prefix}measures", means, table, done.study.title)
    return Section("Measures", "Means over the allowed runs.", table)


def _pairs(names: list[str], pairs: pd.DataFrame) -> Section:
    rows = [[name, *[""] * (len(names) - 1)] for name in names[:-1]]
    marks = {}
    for pair in pairs[pairs["other"].isin(names)].itertuples():
        row, column = names.index(pair.method), names.index(pair.other)
        mean, low, high = map(
            findings.points, (pair.difference, pair.interval_low, pair.interval_high)
        )
        rows[row][column] = mean if low == MISSING else f"{mean}\n{low} to {high}"
        if pair.interval_low > 0:
            marks[row, column] = "better"
        elif pair.interval_high < 0:
            marks[row, column] = "worse"
    return Section("Paired differences", _PAIRS, Table(["", *names[1:]], rows), marks)
