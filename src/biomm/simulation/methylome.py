"""A generative model of betas: sites depend on sample traits on the logit or the beta scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from biomm.data.covariates.estimators import INTERCEPT
from biomm.simulation.samples import CELL_PROPORTIONS


class Moments(NamedTuple):
    mean: float
    standard_deviation: float


# The standard deviation of a site's noise, in logits. Effect sizes are multiples of it.
NOISE_SCALE = 0.3
MARKER_NOISE_SCALE = 0.05
LATENT_FACTOR_COUNT = 5
# Fixed, so that the traits of all cohorts are on one scale.
COVARIATE_MOMENTS = {
    "smoking": Moments(2.4, 3.4),
    "age": Moments(42, 12),
    "sex": Moments(0.5, 0.5),
    **{name: Moments(mean, 0.3 * mean) for name, mean in CELL_PROPORTIONS.items()},
    "Gran": Moments(CELL_PROPORTIONS["Gran"], 0.07),
}
ASSOCIATED_SITE_FRACTIONS = {
    "smoking": 0.1,
    "age": 0.1,
    "sex": 0.02,
    **dict.fromkeys(CELL_PROPORTIONS, 0.05),
    "Gran": 0.3,
}


def _compute_trait_effects(coefficients: pd.DataFrame, traits: pd.DataFrame) -> np.ndarray:
    aligned_traits = traits.reindex(columns=coefficients.columns, fill_value=0)
    return coefficients.to_numpy() @ aligned_traits.to_numpy().T


@dataclass
class Methylome:
    """The model's parameters, indexed by site. The coefficients have a column for each trait."""

    means: pd.Series
    noise_scales: pd.Series
    logit_coefficients: pd.DataFrame
    beta_coefficients: pd.DataFrame

    def simulate_betas(
        self,
        traits: pd.DataFrame,
        rng: np.random.Generator,
        site_indices: slice | np.ndarray = slice(None),
    ) -> np.ndarray:
        """Return betas of shape (site_count, sample_count). A trait absent from `traits` is 0."""
        means = self.means.to_numpy()[site_indices, None]
        noise_scales = self.noise_scales.to_numpy()[site_indices, None]
        logits = logit(means) + noise_scales * rng.standard_normal((len(means), len(traits)))
        logit_effects = _compute_trait_effects(self.logit_coefficients.iloc[site_indices], traits)
        beta_effects = _compute_trait_effects(self.beta_coefficients.iloc[site_indices], traits)
        return (expit(logits + logit_effects) + beta_effects).clip(0.001, 0.999)

    def plant_effect(
        self, trait: str, site_indices: np.ndarray, effect_size: float, rng: np.random.Generator
    ) -> None:
        """Set the logit coefficient of `trait` at `site_indices`, with random signs."""
        zeros = pd.Series(0.0, self.means.index)
        coefficients = self.logit_coefficients.get(trait, zeros).to_numpy().copy()
        signs = rng.choice([-1, 1], len(site_indices))
        coefficients[site_indices] = effect_size * NOISE_SCALE * signs
        other_columns = self.logit_coefficients.drop(columns=trait, errors="ignore")
        column = pd.Series(coefficients, self.means.index, name=trait)
        self.logit_coefficients = pd.concat([other_columns, column], axis=1)

    def set_reference_markers(
        self, smoking: pd.DataFrame, cells: pd.DataFrame, clock: pd.DataFrame
    ) -> None:
        """Set the references' probes so that the covariate estimators recover the traits."""
        self._set_clock_markers(clock)
        self._set_smoking_markers(smoking)
        cell_moments = {name: COVARIATE_MOMENTS[name] for name in CELL_PROPORTIONS}
        moments = pd.DataFrame(cell_moments, index=Moments._fields).T
        self._set_markers(cells @ moments["mean"], cells * moments["standard_deviation"])

    def set_sex_markers(self, x_sites: pd.Index) -> None:
        """Make `x_sites` half methylated in females, as X inactivation does."""
        self._set_markers(pd.Series(0.3, x_sites), pd.DataFrame({"sex": -0.2}, x_sites))

    def _set_clock_markers(self, clock: pd.DataFrame) -> None:
        age = COVARIATE_MOMENTS["age"]
        weights = clock["weight"].drop(INTERCEPT)
        medians = clock["median"][weights.index]
        # The minimum-norm change in betas that raises the linear predictor by 1.
        direction = weights / (weights @ weights)
        # For adults, Horvath's age is 21 * predictor + 20.
        predictor_offset = (age.mean - 20) / 21 - clock["weight"][INTERCEPT] - weights @ medians
        slopes = direction * age.standard_deviation / 21
        self._set_markers(medians + direction * predictor_offset, slopes.to_frame("age"))

    def _set_smoking_markers(self, smoking: pd.DataFrame) -> None:
        score = COVARIATE_MOMENTS["smoking"]
        direction = np.sign(smoking["weight"]) / smoking["weight"].abs().sum()
        slopes = direction * score.standard_deviation
        self._set_markers(smoking["never"] + direction * score.mean, slopes.to_frame("smoking"))

    def _set_markers(self, means: pd.Series, slopes: pd.DataFrame) -> None:
        """Make the sites of `means`, where present, depend only on the traits in `slopes`."""
        sites = means.index.intersection(self.means.index)
        self.means[sites] = means[sites].clip(0.01, 0.99)
        self.noise_scales[sites] = MARKER_NOISE_SCALE
        self.logit_coefficients.loc[sites] = 0
        self.beta_coefficients.loc[sites] = slopes.loc[sites].reindex(
            columns=list(COVARIATE_MOMENTS), fill_value=0.0
        )


def simulate_methylome(
    rng: np.random.Generator, means: pd.Series, scale: str = "logit"
) -> Methylome:
    """Draw the effects of covariates on `scale` ("logit" or "beta"), and of latent factors."""
    covariates = list(COVARIATE_MOMENTS)
    shape = (len(means), len(covariates))
    is_associated = rng.random(shape) < [ASSOCIATED_SITE_FRACTIONS[name] for name in covariates]
    effects = np.where(is_associated, rng.normal(0, 1.5 * NOISE_SCALE, shape), 0)
    covariate_effects = pd.DataFrame(effects, means.index, covariates)
    loadings = rng.normal(0, 0.15 * NOISE_SCALE, (len(means), LATENT_FACTOR_COUNT))
    logit_coefficients = pd.DataFrame(loadings, means.index).add_prefix("factor ")
    if scale == "logit":
        logit_coefficients = logit_coefficients.join(covariate_effects)
        beta_coefficients = pd.DataFrame(0.0, means.index, covariates)
    elif scale == "beta":
        beta_coefficients = covariate_effects.mul(means * (1 - means), axis=0)
    else:
        raise ValueError(f"scale must be 'logit' or 'beta', got {scale!r}.")
    noise_scales = pd.Series(NOISE_SCALE, means.index)
    return Methylome(means.copy(), noise_scales, logit_coefficients, beta_coefficients)


def simulate_mean_betas(rng: np.random.Generator, sites: pd.Index) -> pd.Series:
    """Draw each site's mean beta from a bimodal distribution."""
    return pd.Series(rng.beta(0.6, 0.6, len(sites)).clip(0.04, 0.96), sites)


def simulate_traits(samples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return the standardized covariates, random latent factors and centered label."""
    traits = {
        name: (samples[name] - moments.mean) / moments.standard_deviation
        for name, moments in COVARIATE_MOMENTS.items()
    }
    for factor_index in range(LATENT_FACTOR_COUNT):
        traits[f"factor {factor_index}"] = rng.standard_normal(len(samples))
    traits["disease"] = samples["label"] - 0.5
    return pd.DataFrame(traits)


def choose_sites(rng: np.random.Generator, site_indices: np.ndarray, fraction: float) -> np.ndarray:
    """Draw `fraction` of `site_indices` without replacement."""
    return rng.choice(site_indices, round(fraction * len(site_indices)), replace=False)
