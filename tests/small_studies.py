"""Small simulated studies and cheap settings, for the tests of methods."""

import numpy as np

from biomm.data.dataset import Dataset
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.method import BioMM
from biomm.simulation.samples import COVARIATES
from biomm.simulation.scenarios import simulate_study
from biomm.stats.auc import compute_auc
from biomm.stats.balancing import compute_overlap_weights


def simulate_small_study(seed, effect, confounding=0, effect_size=3, sample_counts=(150, 300)):
    return simulate_study(
        seed,
        effect,
        confounding,
        effect_size=effect_size,
        sample_counts=sample_counts,
        site_count=1200,
        set_count=10,
    )


def create_small_biomm(learner, **settings):
    stage1 = Stage1Config(bootstraps=8, trees=30)
    return BioMM(learner, stage1, Stage2Config(trees=100, repeats=3), **settings)


def get_dataset(study, cohort_index=0):
    covariates = study.sample_tables[cohort_index][COVARIATES].to_numpy(float)
    return Dataset.from_matrix(study.betas[cohort_index], covariates)


def get_labels(study, cohort_index=0):
    return study.sample_tables[cohort_index]["label"].to_numpy(float)


def compute_test_balanced_auc(predictions, study):
    labels = get_labels(study, 1)
    weights = compute_overlap_weights(get_dataset(study, 1).covariates, labels).weights
    return compute_auc(np.ravel(predictions), labels, weights)
