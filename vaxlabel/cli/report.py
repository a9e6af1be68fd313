"""`vaxlabel report`, and the options that it shares with `dashboard`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from vaxlabel.analysis.options import Options
    from vaxlabel.analysis.vaccinations import Figures

RESULTS_HELP = "Files from `label` or `export`, or the archive's folder."

Keywords = Annotated[
    list[str] | None,
    typer.Option(
        "--keyword", help="A keyword to count; repeat for more. Default: “vaccine”, brands, “Omicron”."
    ),
]
By = Annotated[
    list[str] | None, typer.Option("--by", metavar="NAME", help="A `meta` column to break down by.")
]
Compare = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="A B", help="Compare the emotions and concerns of two keywords."),
]
Vaccinations = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A CSV file from Our World in Data.")
]
Country = Annotated[str | None, typer.Option(help="The country in that file, by name or ISO code.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", help="Another column of that file, such as new_cases.")
]
TimeZone = Annotated[
    str, typer.Option("--timezone", "--time-zone", help="Where days are cut, such as Asia/Tokyo.")
]
ShowHandles = Annotated[bool, typer.Option("--show-handles", help="Leave handles and links in quoted posts.")]
Day = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only posts from, or up to, this day.")
]


def report(
    results: Annotated[list[Path], typer.Argument(exists=True, help=RESULTS_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The .html file.")] = Path(
        "report.html"
    ),
    title: Annotated[str, typer.Option(help="The page's heading.")] = "What people say about vaccines",
    period: Annotated[
        Literal["day", "week"] | None, typer.Option(help="Default: days for up to six weeks of posts.")
    ] = None,
    time_zone: TimeZone = "UTC",
    since: Day = None,
    until: Day = None,
    lang: Annotated[str | None, typer.Option(help="Only posts in this language, such as ja.")] = None,
    keywords: Keywords = None,
    by: By = None,
    compare: Compare = None,
    vaccinations: Vaccinations = None,
    country: Country = None,
    columns: Columns = None,
    show_handles: ShowHandles = False,
) -> None:
    """Turn results into one page of findings that opens offline."""
    if output.suffix.lower() not in (".html", ".htm"):  # also keeps a slip from overwriting the results
        raise typer.BadParameter("expected a name that ends in .html", param_hint="--output")
    options = analysis_options(keywords, by, compare, time_zone, show_handles)
    figures = daily_figures(vaccinations, country, columns)

    from vaxlabel.analysis.options import View
    from vaxlabel.analysis.posts import check_meta_columns, load
    from vaxlabel.analysis.study import Study
    from vaxlabel.report.page import report_page
    from vaxlabel_shared.errors import VaxlabelError
    from vaxlabel_shared.files import staged

    posts = load(results, options)
    check_meta_columns(posts, options)
    view = View(period, since and since.date(), until and until.date(), lang)
    study = Study.of(posts, options, view, figures)
    if study.posts.is_empty():
        raise VaxlabelError(
            "no post fits --since, --until and --lang" if len(posts) else "there are no results"
        )
    del posts
    with staged(output) as staging:
        staging.write_text(report_page(study, title), "utf-8")
    print(f"Wrote {output}. Posts: {len(study.posts):,}", file=sys.stderr)


def analysis_options(
    keywords: Keywords, by: By, compare: Compare, time_zone: str, show_handles: bool
) -> "Options":
    from zoneinfo import available_timezones

    from vaxlabel.analysis.options import Options
    from vaxlabel_shared.formats.table import META_PREFIX

    if not all(keyword.strip() for keyword in (*(keywords or ()), *(compare or ()))):
        raise typer.BadParameter("a keyword is empty")
    if compare and compare[0].lower() == compare[1].lower():
        raise typer.BadParameter("name two different keywords", param_hint="--compare")
    zone = next((each for each in available_timezones() if each.lower() == time_zone.lower()), None)
    if zone is None or zone == "localtime":
        raise typer.BadParameter(
            "expected a name such as Asia/Tokyo or America/New_York", param_hint="--timezone"
        )
    # Keywords and languages are always broken down.
    names = [
        name.removeprefix(META_PREFIX) for name in by or () if name not in ("keyword", "lang", "language")
    ]
    return Options(tuple(keywords or ()), compare, tuple(dict.fromkeys(names)), zone, show_handles)


def daily_figures(file: Path | None, country: Country, columns: Columns) -> "Figures | None":
    if file is None:
        if country or columns:
            raise typer.BadParameter("--country and --column need --vaccinations FILE")
        return None
    from vaxlabel.analysis.vaccinations import read_figures

    return read_figures(file, country, columns or ())
