"""Write a paper's Methods section from the effective config and the result tables."""

from collections.abc import Iterable

from biomm.report.data import ReportData
from biomm.report.methods_text import design, evaluation, models


def join_sentences(*parts: Iterable[str]) -> str:
    return " ".join(sentence for part in parts for sentence in part if sentence)


def build_methods_text(report: ReportData, version: str) -> dict[str, str]:
    """Describe the study as it was run by biomm `version`, in paragraphs by their headings."""
    paragraphs = {
        "Study design": join_sentences(
            design.describe_cohorts(report),
            [report.presentation.define_outcome()],
            design.describe_splits(report),
            [f"All analyses used biomm {version}, with the random seed {report.config['seed']}."],
        ),
        "Preprocessing": join_sentences(
            design.describe_features(report),
            design.describe_missing_data(report),
            design.describe_adjustment(report),
            design.describe_categories(report),
        ),
        "Models": join_sentences(models.describe_models(report), models.describe_balancing(report)),
        "Evaluation": join_sentences(
            evaluation.describe_performance(report),
            evaluation.describe_thresholds(report),
            evaluation.describe_significance(report),
            evaluation.describe_heterogeneity(report),
        ),
        "Categories and features": join_sentences(evaluation.describe_interpretation(report)),
    }
    return {heading: text for heading, text in paragraphs.items() if text}
