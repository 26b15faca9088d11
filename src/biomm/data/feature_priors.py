"""Outside evidence on each feature, such as another study's z-scores or a probe's reliability."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats import rankdata

from biomm.utils.errors import InputError
from biomm.utils.files import StrPath, read_arrays, write_arrays


@dataclass(frozen=True, eq=False)
class FeaturePriors:
    """Evidence along the rows of a feature matrix.

    Attributes
    ----------
    magnitudes : ndarray of shape (feature_count,)
        On the scale of absolute z-scores. A feature without evidence has 1, as under no effect.
    signs : ndarray of shape (feature_count,)
        The direction of each effect; 0 where it is unknown.
    """

    magnitudes: np.ndarray
    signs: np.ndarray

    @classmethod
    def from_z_scores(cls, z_scores: np.ndarray, is_signed: bool) -> FeaturePriors:
        """`z_scores` has NaN for a feature without evidence."""
        signs = np.nan_to_num(np.sign(z_scores)) * is_signed
        return cls(np.nan_to_num(np.abs(z_scores), nan=1), signs)

    @classmethod
    def from_values(cls, values: np.ndarray) -> FeaturePriors:
        """Convert `values` in any unit, with NaN for a feature without evidence.

        If any is negative, they are signed effects, and are scaled to a mean square of 1 unless it
        is larger. Otherwise a larger value is more evidence, and only the order is used.
        """
        values = np.asarray(values, float)
        if values.ndim != 1 or np.isinf(values).any():
            raise InputError(
                "feature_priors must hold one finite number, or NaN, for each feature."
            )
        is_known = ~np.isnan(values)
        known = values[is_known]
        if len(np.unique(known)) < 2:
            raise InputError(
                f"feature_priors needs at least 2 distinct values, got {np.unique(known).tolist()}."
            )
        if (known < 0).any():
            return cls.from_z_scores(values / min(np.sqrt(np.square(known).mean()), 1), True)
        z_scores = values.copy()
        z_scores[is_known] = ndtri(0.5 + rankdata(known) / (2 * len(known) + 2))
        return cls.from_z_scores(z_scores, is_signed=False)

    @classmethod
    def read(cls, path: StrPath) -> FeaturePriors:
        return cls(**read_arrays(path))

    def write(self, path: StrPath) -> None:
        write_arrays(path, magnitudes=self.magnitudes, signs=self.signs)

    @property
    def is_signed(self) -> bool:
        return bool(self.signs.any())

    def check_feature_count(self, feature_count: int) -> None:
        if len(self.signs) != feature_count:
            raise InputError(
                f"feature_priors has {len(self.signs):,} values for {feature_count:,} features."
            )
