"""The config section `simulate`."""

from dataclasses import dataclass, field

from biomm.utils.config import ConfigSection, setting
from biomm.utils.errors import InputError

MIN_SERIES_SAMPLES = 20


@dataclass(frozen=True)
class SimulationConfig(ConfigSection):
    seed: int = setting("The seed of the data.", 1)
    series: dict[str, int] = field(
        default_factory=lambda: {"GSE1": 300, "GSE2": 300},
        metadata={"description": "Each cohort's accession and sample count."},
    )
    sites: int = setting("Autosomal CpGs.", 2000, ge=1000)
    sets: int = setting("Gene sets.", 24, ge=10)
    planted: int = setting("Sets in which cases differ.", 3, ge=0, le=10)
    effect: float = setting("The difference at a CpG, in standard deviations of its noise.", 0.4)
    confounding: float = setting(
        "How much cases differ in smoking, age, sex and cell proportions.", 1, ge=0, le=1
    )

    def __post_init__(self) -> None:
        if min(self.series.values(), default=0) < MIN_SERIES_SAMPLES:
            raise InputError(f"each series needs {MIN_SERIES_SAMPLES} samples, got {self.series}.")
