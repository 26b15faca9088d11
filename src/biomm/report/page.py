"""Write report.html, a self-contained page, and its figures."""

import base64
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jinja2
import matplotlib

from biomm.evaluation.base import SIGNIFICANCE_LEVEL
from biomm.methods import Predictor
from biomm.methods.base import REMARK_SEPARATOR
from biomm.report import formatting
from biomm.report.cohort_summary import summarize_cohort
from biomm.report.data import ReportData, get_predictor
from biomm.report.figures import FIGURES
from biomm.report.figures.plotting import RC_PARAMS, Plot, save_plot
from biomm.report.methods_text import build_methods_text
from biomm.report.methods_text.evaluation import describe_controlled_test
from biomm.report.payload import build_explorer_payload, build_profile_payload
from biomm.report.references import find_references
from biomm.report.sample_size_text import describe_required_size, get_curve_batches
from biomm.report.summary import build_summary, build_warnings, format_title
from biomm.report.tables import audit, biology, data, external, performance
from biomm.report.tripod import build_checklist
from biomm.utils.files import StrPath, write_text

TEMPLATE_FILTERS = (
    "capitalize_first",
    "format_count",
    "format_quantity",
    "join_words",
    "quote_name",
)
TABLE_MODULES = {
    "audit": audit,
    "biology": biology,
    "data": data,
    "external": external,
    "performance": performance,
}


class PageFigure(NamedTuple):
    url: str  # of the SVG, as data
    caption: str


def iter_plots(report: ReportData) -> Iterator[tuple[str, Plot]]:
    """Yield the figures that apply to the study, with their names."""
    for name, entry in FIGURES.items():
        path = entry.function_path or report.presentation.figures.get(name)
        if path and (plot := resolve_name(f"biomm.report.figures.{path}")(report)):
            yield name, plot


def write_figures(report: ReportData, directory: Path) -> dict[str, PageFigure]:
    figures = {}
    with matplotlib.rc_context(RC_PARAMS):
        for name, plot in iter_plots(report):
            save_plot(plot, directory / name, report.simulated)
            encoded = base64.b64encode((directory / f"{name}.svg").read_bytes()).decode()
            caption = f"{FIGURES[name].caption} {plot.note}".strip()
            figures[name] = PageFigure(f"data:image/svg+xml;base64,{encoded}", caption)
    return figures


def find_replicated_subgroups(report: ReportData) -> list[str] | None:
    """Return the subgroups that replicate after Bonferroni correction; None if none was tested."""
    if not report.has_rows("subgroups") or report["subgroups"]["p_value"].isna().all():
        return None
    tests = report["subgroups"].dropna(subset="p_value")
    return sorted(set(tests["subgroup"][tests["p_value"] * len(tests) <= SIGNIFICANCE_LEVEL]))


def _get_remarks(report: ReportData) -> dict[str, str]:
    """Return what each predictor's fit selected, by title and, where they differ, by class."""
    remarks: dict[str, str] = {}
    for row in report.get_ordered_records("metrics"):
        title = get_predictor(row).title
        titles = [f"{title}, class {name}" for name in report.presentation.class_names]
        parts = row["remark"].split(REMARK_SEPARATOR)
        if len(parts) == len(titles):
            remarks.update(zip(titles, parts, strict=True))
        else:
            remarks[title] = row["remark"]
    return {title: remark for title, remark in remarks.items() if remark}


def _get_effective_sizes(report: ReportData) -> list[dict[Any, Any]]:
    """Return each evaluated cohort's `n` and `effective_n`, if the evaluation is weighted."""
    if "effective_n" not in report["metrics"]:
        return []
    rows = report.select_rows("metrics")
    return rows[rows["cohort"].isin(report.evaluated_cohorts)].to_dict("records")


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("biomm.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for name in TEMPLATE_FILTERS:
        environment.filters[name] = getattr(formatting, name)
    environment.tests["missing"] = formatting.is_missing
    return environment


def render_page(
    report: ReportData, provenance: Mapping[str, Any], figures: Mapping[str, PageFigure]
) -> str:
    methods_text = build_methods_text(report, provenance["versions"]["biomm"])
    template = _create_environment().get_template("report.html")
    return template.render(
        report=report,
        config=report.config,
        provenance=provenance,
        summary=build_summary(report),
        warnings=build_warnings(report),
        title=format_title(report),
        presentation=report.presentation,
        summarize_cohort=summarize_cohort,
        figures=figures,
        tables=TABLE_MODULES,
        required_size=describe_required_size(report),
        curve_batches=get_curve_batches(report),
        controlled_test=describe_controlled_test(report),
        checklist=build_checklist(report, provenance["versions"]["biomm"]).to_dict("records"),
        remarks=_get_remarks(report),
        effective_sizes=_get_effective_sizes(report),
        competitive_predictor=Predictor("biomm", report.config["competitive"]["learner"]),
        replicated_subgroups=find_replicated_subgroups(report),
        methods_text=methods_text,
        references=find_references(" ".join(methods_text.values())),
        payload={
            "explorer": build_explorer_payload(report),
            "profiles": build_profile_payload(report),
        },
    )


def write_report(
    report: ReportData, provenance: Mapping[str, Any], page_path: StrPath, figure_directory: StrPath
) -> None:
    """Write the figures and the page.

    Parameters
    ----------
    report : ReportData
    provenance : mapping
        The content of provenance.json.
    page_path, figure_directory : path
    """
    figures = write_figures(report, Path(figure_directory))
    write_text(page_path, render_page(report, provenance, figures))
