"""How often the EWAS has a finding in a null study on a real matrix."""

import argparse

import numpy as np
import pandas as pd

from benchmarks.null_studies.cli import format_rate
from benchmarks.null_studies.designs import DESIGNS, simulate_study
from benchmarks.null_studies.matrices import read_matrix
from benchmarks.null_studies.replicate import OUTCOME_CONFIGS
from biomm.evaluation.cohort import EvaluationCohort
from biomm.interpretation.associations import UnadjustedCohort, build_association_tables
from biomm.outcomes import OUTCOME_TYPES
from biomm.outcomes.config import OutcomeConfig
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.rng import create_rng

FEATURE_COUNT = 2000
DESIGN_NAMES = (
    "expression",
    "methylation",
    "methylation_cv_continuous",
    "methylation_cv_survival",
    "methylation_cv_multiclass",
    "rare_cases",
    "twice",
    "twice_survival",
    "batch_blood",
    "age_curve",
    "confounder",
)


def has_finding(design_name: str, is_planted: bool, seed: int) -> bool:
    design = DESIGNS[design_name]
    matrix = read_matrix(design.matrix, FEATURE_COUNT)
    rng = create_rng(seed, "associations", design_name, is_planted)
    values, samples = simulate_study(design, matrix, is_planted, rng)
    is_training = samples["cohort_index"].to_numpy() == 0
    samples = samples[is_training]
    covariates = samples[list(design.covariates)].astype(float)
    outcome_type = OUTCOME_TYPES[design.outcome_name]
    labels = outcome_type.read_labels(samples)
    outcome_config = OutcomeConfig(**OUTCOME_CONFIGS[design.outcome_name])
    cohort = EvaluationCohort.create(
        design_name,
        samples[list(design.batches)].astype("string"),
        covariates,
        labels,
        outcome_type.from_labels(labels, outcome_config),
        np.asarray(samples["person"]) if "person" in samples else None,
    )
    raw = RawCohort.create(values[:, is_training], matrix.features, covariates, design_name)
    data = UnadjustedCohort.create(cohort, [raw], AdjustmentConfig(design.covariates))
    features = pd.DataFrame({"feature": matrix.features})
    tables = build_association_tables([data], features, design.batches)
    return bool(tables["associations"]["significant"].any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", choices=DESIGNS)
    parser.add_argument("--replicates", type=int, default=200)
    arguments = parser.parse_args()
    print("| Design | Any false finding | Power |\n|---|---|---|")
    for name in arguments.designs or DESIGN_NAMES:
        rates = [
            format_rate(pd.Series([has_finding(name, is_planted, seed) for seed in range(count)]))
            for is_planted, count in ((False, arguments.replicates), (True, 20))
        ]
        print(f"| `{name}` | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
