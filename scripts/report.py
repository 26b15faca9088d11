from pathlib import Path

from biomm.evaluation import get_evaluator
from biomm.io.frames import read_frame, write_tables
from biomm.report.data import ReportData
from biomm.report.page import write_report
from biomm.report.provenance import build_timing_table
from biomm.report.summary import format_summary
from biomm.report.tripod import build_checklist
from biomm.utils.files import read_json, write_text
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    tables = {Path(path).stem: read_frame(path) for path in snakemake.input.tables}
    tables["timing"] = build_timing_table(Path(snakemake.log[0]).parent)
    provenance = read_json(snakemake.input.provenance)
    report = ReportData(
        tables,
        config=provenance["config"],
        evaluator=get_evaluator(snakemake.params.outcome_name),
        primary_predictor=snakemake.params.primary,
        simulated=provenance["simulated"],
    )
    write_report(report, provenance, snakemake.output.page, snakemake.output.figures)
    checklist = build_checklist(report, provenance["versions"]["biomm"])
    write_tables(snakemake.output, {"tripod": checklist}, report.simulated)
    write_text(snakemake.output.summary, format_summary(report, snakemake.output.page))
