"""The config section of a feature filter."""

from dataclasses import dataclass
from typing import Literal

from biomm.utils.config import ConfigSection, setting


@dataclass(frozen=True)
class FilterConfig(ConfigSection):
    test: Literal["correlation", "wilcoxon", "chi_square"] = setting(
        "The test of each feature against the outcome. chi_square is for genotypes.", "correlation"
    )
    p: float = setting("Keep features with a p-value up to this threshold.", 1, gt=0, le=1)
    fdr: bool = setting("Compare `p` with the Benjamini-Hochberg FDR instead.", False)
    top: int | None = setting("Keep at most this many features.", None, ge=1)
