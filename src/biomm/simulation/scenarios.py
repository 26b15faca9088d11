"""Simulate studies with a known ground truth, to measure the methods and the audit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.simulation.genome import simulate_genome
from biomm.simulation.methylome import (
    Methylome,
    choose_sites,
    simulate_mean_betas,
    simulate_methylome,
    simulate_traits,
)
from biomm.simulation.samples import simulate_samples
from biomm.utils.rng import create_rng

EFFECTS = ("none", "concentrated", "thin", "outside", "interacting", "subgroups")
CATEGORY_EFFECTS = ("concentrated", "interacting", "subgroups")
PLANTED_CATEGORY_COUNT = 3
PLANTED_SITE_FRACTION = 0.25
OUTSIDE_SITE_COUNT = 20
SITES_PER_GENE = 6
MODULE_SITE_FRACTION = 0.15
MODULE_EFFECT_SIZE = 0.6
# The first pair lies within category 0, and the second across categories 1 and 2.
INTERACTING_TRAITS = (("module 0", "partner"), ("module 1", "module 2"))
# The probability that a pair's signs are equal in a case, and opposite in a control.
INTERACTION_CONCORDANCE = 0.8


class SimulatedStudy(NamedTuple):
    """Each list of tables or matrices has one entry a cohort, the training cohort first."""

    sample_tables: list[pd.DataFrame]
    betas: list[np.ndarray]  # each (site_count, sample_count), float32
    categories: Categories
    planted_indices: list[int]  # the categories that hold the effect


def _plant_module(
    methylome: Methylome, trait: str, category_sites: np.ndarray, rng: np.random.Generator
) -> None:
    site_indices = choose_sites(rng, category_sites, MODULE_SITE_FRACTION)
    methylome.plant_effect(trait, site_indices, MODULE_EFFECT_SIZE, rng)


def _plant_scenario_effect(
    methylome: Methylome,
    categories: Categories,
    effect: str,
    effect_size: float,
    rng: np.random.Generator,
) -> None:
    all_sites = np.arange(len(methylome.means))
    if effect == "thin":
        site_indices = choose_sites(rng, all_sites, fraction=0.5)
        methylome.plant_effect("disease", site_indices, 0.065 * effect_size, rng)
    elif effect == "outside":
        unannotated_sites = np.setdiff1d(all_sites, categories.members)
        site_indices = rng.choice(unannotated_sites, OUTSIDE_SITE_COUNT, replace=False)
        methylome.plant_effect("disease", site_indices, 0.35 * effect_size, rng)
    elif effect == "interacting":
        _plant_module(methylome, "partner", categories.get_rows(0), rng)
    for index in range(PLANTED_CATEGORY_COUNT):
        # Drawn for every effect: skipping the draw would change all later random numbers.
        site_indices = choose_sites(rng, categories.get_rows(index), PLANTED_SITE_FRACTION)
        if effect == "concentrated":
            methylome.plant_effect("disease", site_indices, 0.2 * effect_size, rng)
        elif effect == "subgroups":
            methylome.plant_effect(f"subgroup {index}", site_indices, 0.6 * effect_size, rng)


def _simulate_scenario_traits(
    samples: pd.DataFrame, effect: str, set_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    sample_count = len(samples)
    is_case = samples["label"].to_numpy() == 1
    traits = {f"module {index}": rng.standard_normal(sample_count) for index in range(set_count)}
    subgroups = rng.integers(PLANTED_CATEGORY_COUNT, size=sample_count)
    for index in range(PLANTED_CATEGORY_COUNT):
        traits[f"subgroup {index}"] = (is_case & (subgroups == index)).astype(float)
    if effect == "interacting":
        # Only the product of a pair depends on the label, so no site's mean does.
        for first_trait, second_trait in INTERACTING_TRAITS:
            has_same_sign = is_case == (rng.random(sample_count) < INTERACTION_CONCORDANCE)
            values = np.abs(rng.standard_normal(sample_count)) * np.sign(traits[first_trait])
            traits[second_trait] = np.where(has_same_sign, values, -values)
    return simulate_traits(samples, rng).join(pd.DataFrame(traits, samples.index))


def simulate_study(
    seed: int,
    effect: str = "none",
    confounding: float = 0,
    scale: str = "logit",
    effect_size: float = 1,
    sample_counts: tuple[int, ...] = (400, 600),
    site_count: int = 5000,
    set_count: int = 60,
) -> SimulatedStudy:
    """Simulate case-control cohorts in which every category has a co-methylated module.

    Parameters
    ----------
    seed : int
    effect : str, default="none"
        Where cases differ from controls:

        - "none": nowhere, except through the covariates.
        - "concentrated": at a quarter of the sites of three categories.
        - "thin": weakly, at half of all sites.
        - "outside": at 20 sites that belong to no category.
        - "interacting": in the correlation of two pairs of modules.
        - "subgroups": in one of three categories, depending on the case.
    confounding : float, default=0
        How much cases differ in the covariates. See `simulate_samples`.
    scale : {"logit", "beta"}, default="logit"
        The scale on which the covariates' effects are linear.
    effect_size : float, default=1
        Multiplies the mean differences of `effect`.
    sample_counts : tuple of int, default=(400, 600)
        The size of each cohort, the training cohort first.
    site_count : int, default=5000
    set_count : int, default=60

    Returns
    -------
    SimulatedStudy
    """
    if effect not in EFFECTS:
        raise ValueError(f"effect must be one of {EFFECTS}, got {effect!r}.")
    rng = create_rng(seed, "scenario", effect, confounding, scale)
    genome = simulate_genome(rng, site_count, site_count // SITES_PER_GENE, set_count)
    categories = genome.build_categories()
    methylome = simulate_methylome(rng, simulate_mean_betas(rng, genome.sites.index), scale)
    for index in range(set_count):
        _plant_module(methylome, f"module {index}", categories.get_rows(index), rng)
    _plant_scenario_effect(methylome, categories, effect, effect_size, rng)
    sample_tables = [
        simulate_samples(rng, sample_count, confounding, cohort_index)
        for cohort_index, sample_count in enumerate(sample_counts)
    ]
    betas = []
    for samples in sample_tables:
        traits = _simulate_scenario_traits(samples, effect, set_count, rng)
        betas.append(methylome.simulate_betas(traits, rng).astype(np.float32))
    planted_indices = list(range(PLANTED_CATEGORY_COUNT)) if effect in CATEGORY_EFFECTS else []
    return SimulatedStudy(sample_tables, betas, categories, planted_indices)
