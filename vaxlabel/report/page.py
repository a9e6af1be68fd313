"""Puts the sections into HTML that needs nothing from the network."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vaxlabel.analysis.options import View
from vaxlabel.analysis.study import Study
from vaxlabel.report import blocks, charts, wording
from vaxlabel.report.findings import findings
from vaxlabel.report.sections import about, breakdowns, comparison, concerns, emotions, figures, trends
from vaxlabel_shared.files import staged
from vaxlabel_shared.settings import load_settings

_SECTIONS = (
    trends.overview,
    trends.rising,
    trends.over_time,
    concerns.in_their_words,
    concerns.company,
    breakdowns.breakdowns,
    emotions.distributions,
    comparison.comparison,
    figures.against_figures,
    about.about,
)

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
_templates.filters |= {"csv_link": blocks.csv_link, "file_name": blocks.file_name}
_templates.filters["kind"] = lambda block: type(block).__name__
_templates.globals |= {"w": wording, "chart_config": charts.CONFIG}


def report_page(study: Study, title: str) -> str:
    return _page("report.html", ["page.js"], title=title, **_content(study))


def dashboard_page(**context: Any) -> str:
    return _page("dashboard.html", ["page.js", "dashboard.js"], title="Vaccine posts, live", **context)


def content(study: Study) -> str:
    """The part of the page that the dashboard replaces."""
    return _templates.get_template("content.html").render(_content(study))


def _content(study: Study) -> dict[str, Any]:
    return {
        "study": study,
        "filters": list(_filters(study.view)),
        "findings": findings(study),
        "notices": list(about.notices(study)),
        "sections": [section for make in _SECTIONS if (section := make(study)).blocks],
    }


def _filters(view: View) -> Iterator[str]:
    named = {
        "from": view.since and wording.day(view.since),
        "until": view.until and wording.day(view.until),
        "in the language": view.language,
        "containing": view.containing and f"“{view.containing}”",
        "with the concern": view.concern and f"“{view.concern}”",
    }
    yield from (f"{words} {value}" for words, value in named.items() if value)
    yield from (f"whose “{name}” is “{value}”" for name, value in view.meta)


def _page(template: str, script_files: Sequence[str], **context: Any) -> str:
    static = files(__package__) / "static"
    scripts = [_vega(), *((static / name).read_text("utf-8") for name in script_files)]
    # Only these scripts may run, even if markup should ever get past the escaping.
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    style = (static / "page.css").read_text("utf-8")
    return _templates.get_template(template).render(scripts=scripts, hashes=hashes, style=style, **context)


@cache
def _vega() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling takes seconds, so the result is kept."""
    file = load_settings().cache_dir / f"vega-{version('vl-convert-python')}.js"
    if not file.is_file():
        import vl_convert

        with staged(file) as staging:
            staging.write_text(vl_convert.javascript_bundle(), "utf-8")  # type: ignore[call-arg]
    return file.read_text("utf-8")
