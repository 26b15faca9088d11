"""The registry of methods."""

from pkgutil import resolve_name
from typing import NamedTuple

from biomm.learners import LEARNERS
lazy from biomm.methods.base import Method


class MethodEntry(NamedTuple):
    class_path: str  # imported on use, so that a job loads only the method it runs
    title: str  # in the report
    priority: int  # the study's method with the lowest one is primary, whatever the results
    uses_learners: bool = False  # whether it runs once for each of the config's `learners`
    is_baseline: bool = False  # whether it uses the covariates alone
    uses_covariates: bool = False  # if so, the study adds it, and `methods` cannot name it


METHODS = {
    "biomm": MethodEntry("biomm.methods.biomm.method:BioMM", "BioMM", 2, uses_learners=True),
    "conventional": MethodEntry(
        "biomm.methods.conventional:Conventional", "Conventional", 3, uses_learners=True
    ),
    "stacked": MethodEntry("biomm.methods.stacked.method:Stacked", "Stacked", 1),
    "external": MethodEntry("biomm.methods.external.method:External", "External score", 7),
    "covariates": MethodEntry(
        "biomm.methods.covariates:CovariateBaseline",
        "Covariates alone",
        9,
        is_baseline=True,
        uses_covariates=True,
    ),
    "combined": MethodEntry(
        "biomm.methods.combined:Combined", "Covariates and score", 8, uses_covariates=True
    ),
}


class Predictor(NamedTuple):
    """A method with one learner: the key of a row in the result tables."""

    method: str
    learner: str

    @property
    def title(self) -> str:
        entry = METHODS[self.method]
        if entry.uses_learners:
            return f"{entry.title}, {LEARNERS[self.learner].title}"
        return f"{entry.title}, {self.learner}" if self.method == "external" else entry.title


def get_method_type(name: str) -> type[Method]:
    return resolve_name(METHODS[name].class_path)
