"""The posts with one keyword against those with another."""

import polars as pl

from vaxlabel.analysis.study import Study
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Columns, Section, Table, p_cell, table


def comparison(study: Study) -> Section:
    if not study.options.compare:
        return Section("")
    a, b = study.options.compare
    parts = ((_emotions, study.emotions_compared), (_concerns, study.concerns_compared))
    return Section(f"{a} against {b}", [show(tests, a, b) for show, tests in parts if len(tests)])


def _emotions(tests: pl.DataFrame, a: str, b: str) -> Table:
    first = tests.row(0, named=True)
    columns: Columns = {
        "Score": lambda row: f"{row['perspective']} {row['emotion']}",
        f"Mean, {a} only": lambda row: w.number(row["mean_only_a"]),
        f"Mean, {b} only": lambda row: w.number(row["mean_only_b"]),
        "D": lambda row: w.number(row["d"], 3),
        "Adjusted p": lambda row: p_cell(row["adjusted_p"]),
        "Paper's D": lambda row: w.number(row["paper_d"], 3),
        "Paper's p": lambda row: w.p_value(row["paper_p"]),
    }
    note = (
        f"“{a}” is in {w.counted(first['posts_a'], 'scored post')} and “{b}” in {first['posts_b']:,}. D is "
        "the largest gap between the two distributions, from 0 to 1. The paper's test takes all those "
        f"posts. The other leaves out the {first['posts_with_both']:,} with both keywords, and its p is "
        f"adjusted for {len(tests)} tests."
    )
    return table("Emotions: Kolmogorov-Smirnov tests", tests, columns, note)


def _concerns(tests: pl.DataFrame, a: str, b: str) -> Table:
    columns: Columns = {
        "Stance or concern": lambda row: w.label(row["label"]),
        f"{a} only": lambda row: f"{w.percent(row['share'])} of {row['out_of']:,}",
        f"{b} only": lambda row: f"{w.percent(row['share_b'])} of {row['out_of_b']:,}",
        "Adjusted p": lambda row: p_cell(row["adjusted_p"]),
    }
    return table(
        "Concerns: Fisher's exact tests",
        tests,
        columns,
        f"p is adjusted for {w.counted(len(tests), 'test')}.",
    )
