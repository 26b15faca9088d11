"""Word the learning curve's estimate of the required sample size."""

import math

from biomm.report.data import ReportData
from biomm.report.formatting import format_count, join_words


def get_curve_batches(report: ReportData) -> str:
    """Return the batch variables within which the learning curve compares samples, as text."""
    rows = report.get_records("learning_curve")
    return rows[0].get("within") or "" if rows else ""


def describe_required_size(report: ReportData) -> str:
    """Return a sentence on the training size that reaches `feasibility.target`."""
    curve = report.get_records("learning_curve")
    if not curve:
        return "No learning curve could be measured."
    (needed,) = (row for row in curve if row["kind"] == "needed")
    metric = report.evaluator.discrimination_metric
    target = f"{metric.noun_phrase} of {report.config['feasibility']['target']}"
    batches = report.get_flagged_batches(report.training_name)
    if not needed["above_chance"]:
        return (
            f"No sample size can be estimated for {target}, because the learning curve is not "
            "significantly above chance: there may be no signal, or too little to measure."
        )
    if batches and not get_curve_batches(report):
        return (
            f"No sample size can be estimated for {target}, because the outcome is associated "
            f"with {join_words(batches)}, which the learning curve may reflect."
        )
    if math.isinf(needed["value"]):
        sentence = f"The extrapolated learning curve does not reach {target} at any size"
        if math.isfinite(needed["low"]):
            sentence += f", though its 95% interval does from {format_count(needed['low'])} samples"
        return f"{sentence}."
    if needed["value"] <= curve[0]["n"]:
        return (
            f"The learning curve reaches {target} already at its smallest training size, "
            f"{format_count(curve[0]['n'])} samples."
        )
    return (
        f"By the learning curve, {target} requires about {format_count(needed['value'])} training "
        f"samples (95% CI {format_count(needed['low'])} to {format_count(needed['high'])})."
    )
