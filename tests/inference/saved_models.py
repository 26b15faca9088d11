"""Small saved models of each outcome type."""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from benchmarks.studies import prepare_study
from biomm.cli import main
from biomm.data.categories import Categories
from biomm.inference.bundle import build_bundle
from biomm.inference.model_file import read_bundle, write_bundle
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import OutcomeConfig, get_outcome_type
from biomm.preprocessing.cohorts import RawCohort, adjust_training_cohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.rng import SeedKey

FORMATS = Path(__file__).parents[1] / "formats"
FEATURES = [f"g{index}" for index in range(60)]
DEFAULT_ADJUSTMENT = AdjustmentConfig(("age", "site"), pcs=1)
OUTCOME_CONFIGS = {
    "binary": OutcomeConfig("label", case=(1,)),
    "continuous": OutcomeConfig("weight", continuous=True),
    "multiclass": OutcomeConfig("grade", classes=("low", "mid", "high")),
    "survival": OutcomeConfig("event", case=1, time="time", horizon=5),
}


def simulate_cohort(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(80) % 2
    frame = pd.DataFrame(rng.normal(5, 1, size=(80, 60)), columns=FEATURES)
    frame.iloc[:, :8] += labels[:, None]
    site = rng.choice(["north", "south"], 80)
    frame = frame.assign(age=rng.normal(50 + 5 * seed, 10, 80), site=site, label=labels)
    latent = frame[FEATURES[:8]].mean(axis=1) - 5.5
    event_times = rng.exponential(8 * np.exp(-latent))
    censoring_times = rng.uniform(4, 20, 80)
    return frame.assign(
        weight=70 + 10 * latent,
        grade=np.digitize(latent, [-0.3, 0.3]),
        time=np.minimum(event_times, censoring_times),
        event=event_times <= censoring_times,
    )


def save_model(path, config, outcome_name="binary", transform_arrays=dict):
    """Return the reloaded bundle of cohort 0, and the workflow's scores of cohorts 0 and 1."""
    frames = [simulate_cohort(0), simulate_cohort(1)]
    cohorts = [
        RawCohort.create(
            frame[FEATURES].to_numpy().T, FEATURES, frame[list(config.covariates)], "c"
        )
        for frame in frames
    ]
    outcome_config = OUTCOME_CONFIGS[outcome_name]
    labels = frames[0][list(reversed(outcome_config.columns))].to_numpy(float).squeeze()
    outcome = get_outcome_type(outcome_config).from_labels(labels, outcome_config)
    sample_groups = np.arange(160)
    (split,) = prepare_study(cohorts, outcome, sample_groups, config).splits
    model = Stacked().fit(split.training, Categories.from_mapping({"a": range(10)}), SeedKey(0))
    bundle = build_bundle(
        transform_arrays(model.export_arrays()),
        cohorts[0],
        adjust_training_cohort(cohorts[0], outcome, sample_groups, config)[1],
        {},
        training_outcome=outcome,
        out_of_fold_predictions=model.diagnostics.out_of_fold_predictions,
        adjustment=config,
        outcome=outcome_config,
        layers=["main"],
        is_simulated=False,
    )
    write_bundle(path, bundle)
    return read_bundle(path), model.predict(split.training.data), model.predict(split.test)


def run_cli(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output
