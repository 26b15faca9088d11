"""Small result tables for any evaluator, as the input of the report."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from biomm.evaluation.answer import Reason
from biomm.feasibility.config import FeasibilityConfig
from biomm.feasibility.tables import build_feasibility_table
from biomm.methods import Predictor
from biomm.report.data import ReportData
from biomm.study.config import resolve_config
from biomm.utils.qc_log import QcLog

PRIMARY = Predictor("stacked", "ridge")
SECONDARY = Predictor("biomm", "forest")
BASELINE = Predictor("covariates", "logit")
COMBINED = Predictor("combined", "logit")
TEST_COHORT = "b"
CATEGORY_IDS = ["c1", "c2", "c3"]
CATEGORY_NAMES = ["zinc transport", "<img src=x onerror=alert(1)>", "apoptosis"]
SAMPLE_COUNT = 20
PROVENANCE = {
    "versions": {"biomm": "1.2.3"},
    "inputs": [{"file": "a.tsv", "bytes": 1234, "sha256": "0" * 64}],
}


def build_config(**overrides):
    raw_config = {
        "name": "study",
        "outcome": {"column": "label", "case": 1},
        "train": "a",
        "cohorts": {name: {"matrix": f"{name}.tsv", "samples": f"{name}.csv"} for name in "ab"},
        "annotation": {"gene_sets": "sets.gmt"},
        "adjust": {"covariates": ["age"]},
        "methods": ["biomm", "stacked"],
        "learners": ["forest"],
    }
    return asdict(resolve_config(raw_config | overrides))


def build_metrics(evaluator, reasons=None):
    """`reasons` maps predictors to their `reason`. By default, the primary one is significant."""
    defaults = {
        PRIMARY: Reason.NONE,
        SECONDARY: Reason.CHANCE,
        BASELINE: Reason.BASELINE,
        COMBINED: Reason.NONE,
    }
    metrics = [
        *evaluator.table_metrics,
        evaluator.error_metric,
        evaluator.within_batch_metric,
        evaluator.reestimated_metric,
        evaluator.effect_metric,
    ]
    rows = []
    for predictor, reason in (defaults | (reasons or {})).items():
        row = predictor._asdict() | {"cohort": TEST_COHORT, "n": SAMPLE_COUNT}
        for metric in metrics:
            row |= dict(zip(metric.columns, (0.6, 0.53, 0.67), strict=False))
        row |= {"p_value": 0.001, "significant": not reason, "reason": str(reason)}
        rows.append(row | {"tested_by": "test cohort", "remark": ""})
    return pd.DataFrame(rows)


def _build_sample_tables(evaluator):
    rng = np.random.default_rng(0)
    labels = rng.normal(size=SAMPLE_COUNT)
    if evaluator.class_labels:
        labels = np.resize(list(evaluator.class_labels), SAMPLE_COUNT).astype(float)
    samples = pd.DataFrame({"sample": [f"s{i}" for i in range(SAMPLE_COUNT)], "label": labels})
    profiles = samples.merge(pd.DataFrame({"category": CATEGORY_IDS}), how="cross")
    profiles = profiles.assign(subgroups="", standing=rng.normal(size=len(profiles)))
    return {
        "predictions": pd.concat(
            samples.assign(**item._asdict(), cohort=TEST_COHORT, score=rng.random(SAMPLE_COUNT))
            for item in (PRIMARY, SECONDARY, BASELINE, COMBINED)
        ),
        "components": samples.assign(cohort="a", stage="before", pc1=labels, pc2=labels[::-1]),
        "profiles": pd.concat(
            [
                profiles.assign(cohort="a", contribution=np.nan),
                profiles.assign(cohort=TEST_COHORT, contribution=profiles["standing"]),
            ]
        ),
    }


def _build_category_tables(evaluator):
    keys = pd.DataFrame({**PRIMARY._asdict(), "category": CATEGORY_IDS})
    features = ["f1", "f2", "f3"]
    categories = keys.assign(
        name=CATEGORY_NAMES,
        rank=[1, 2, 3],
        n_genes=1,
        n_features=[30, 10, 20],
        importance=0.3,
        overlaps=[None, None, "c1"],
        **{metric.column: 0.6 for metric in evaluator.category_metrics},
    )
    return {
        "categories": categories,
        "replication": keys.assign(
            cohort=TEST_COHORT, fdr=[0.01, 0.5, 0.01], **{evaluator.adjusted_metric.column: 0.6}
        ),
        "competitive": keys[["category"]].assign(
            family_p_value=[0.01, 0.5, 0.01], single_gene=False
        ),
        "drivers": keys.assign(feature=features, genes="G1", z=3.0, share=1.0, flagged=False),
        "genes": keys[["category"]].assign(symbol=["G1", "G2", "G1"]),
    }


def build_report(evaluator, **config_overrides):
    """Return a held-out study whose primary predictor is significant, without any warning."""
    compared = evaluator.baseline_comparison
    comparison = COMBINED._asdict() | {
        "cohort": TEST_COHORT,
        "against": BASELINE.method,
        "against_learner": BASELINE.learner,
        "measure": compared.column,
        "difference": 0.1,
        "low": 0.05,
        "high": 0.15,
        "p_value": 0.001,
    }
    empty = pd.DataFrame(columns=["method", "learner", "cohort", "batch", "p_value", "flagged"])
    tables = {
        **dict.fromkeys(
            ["batches", "leaks", "subsets", "subgroups", "groupings", "covariates", "table2"], empty
        ),
        **_build_sample_tables(evaluator),
        **_build_category_tables(evaluator),
        "metrics": build_metrics(evaluator),
        "comparisons": pd.DataFrame([comparison]),
        "table1": pd.DataFrame(
            {"cohort": ["a", TEST_COHORT], "role": ["train", "test"], "n": SAMPLE_COUNT}
        ).assign(no_outcome=0, cases=10, controls=10, events=10, median_follow_up=5.0),
        "feasibility": build_feasibility_table(SAMPLE_COUNT, 60, np.ones(3), FeasibilityConfig()),
        "learning_curve": pd.DataFrame(
            [
                ["measured", 10, 0.6, 0.5, 0.7],
                ["extrapolated", 40, 0.65, 0.5, 0.85],
                ["needed", np.nan, np.inf, 35, np.inf],
            ],
            columns=["kind", "n", "value", "low", "high"],
        ).assign(above_chance=True),
        "notes": QcLog().to_frame(),
        "timing": pd.DataFrame({"step": ["stage1"], "jobs": 2, "cpu_seconds": 1.5}),
    }
    return ReportData(tables, build_config(**config_overrides), evaluator, PRIMARY)


def replace_tables(report, **tables):
    return replace(report, tables=report.tables | tables)


def add_qc_code(report, code, cohort="a"):
    qc_log = QcLog(cohort)
    qc_log.add("sample", ["s1", "s2"], "flagged", "any text", code=code)
    return replace_tables(report, notes=qc_log.to_frame())
