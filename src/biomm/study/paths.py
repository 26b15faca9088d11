"""The files that a study reads. Rules query this, and stay thin."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from biomm.data import MAIN_LAYER
from biomm.data.config import AnnotationConfig
from biomm.data.covariates.names import ESTIMATED_COVARIATES
from biomm.io.download.catalogue import GeoSeries, Source, build_catalogue, is_database
from biomm.methods.external.config import get_companion_paths
from biomm.simulation.names import list_simulated_files
from biomm.study.config import StudyConfig
from biomm.utils.errors import InputError, format_examples

SOURCE_PREFIX = "source:"


class Study:
    def __init__(self, config: StudyConfig) -> None:
        self.config = config
        self.results_directory = f"results/{config.name}"
        self.work_directory = f"{self.results_directory}/work"
        self.training_cohorts = list(config.training_cohorts)
        self.test_cohorts = sorted(config.cohorts.keys() - set(self.training_cohorts))
        self.cohorts = [*self.training_cohorts, *self.test_cohorts]
        self.train = self.cohorts[0]  # the reference for scales and for the saved model
        leaves_cohorts_out = config.cross_validation.leave_cohort_out
        self.held_out_cohorts = self.training_cohorts if leaves_cohorts_out else []
        self.layers = [MAIN_LAYER, *sorted(config.layers)]
        series = [
            GeoSeries(cohort.geo, cohort.supplement, cohort.platform)
            for cohort in config.cohorts.values()
            if cohort.geo
        ]
        self.sources = build_catalogue(series, config.sources)
        self.used_sources: dict[str, Source] = {}
        self.input_files = sorted(set(self._iter_input_files()))
        missing = [
            path for path in self.input_files if self.is_external(path) and not Path(path).is_file()
        ]
        if missing:
            listing = "".join(f"\n  {path}" for path in missing)
            raise InputError(f"These files of the config are not found from {Path.cwd()}:{listing}")

    def resolve_path(self, setting: str) -> str:
        """Return the path of a file setting; for a download, that of the link to it."""
        if not setting.startswith(SOURCE_PREFIX):
            return str(Path(setting).expanduser())
        name = setting.removeprefix(SOURCE_PREFIX)
        if name not in self.sources:
            raise InputError(
                f"There is no source {name!r}. Valid names: {format_examples(self.sources, 30)}."
            )
        source = self.used_sources[name] = self.sources[name]
        if source.path:
            return self.resolve_path(source.path)
        return f"{self.work_directory}/sources/{name}/{source.file}"

    def is_external(self, path: str) -> bool:
        """Return whether `path` is the user's, and not downloaded or simulated by the workflow."""
        return not path.startswith(f"{self.work_directory}/") and path not in self.simulated_files

    def get_sample_files(self, cohort_name: str) -> dict[str, str]:
        cohort = self.config.cohorts[cohort_name]
        files = {"table": cohort.samples or f"{SOURCE_PREFIX}{cohort.geo}_samples"}
        if cohort.extra_samples:
            files["extra"] = cohort.extra_samples
        return {kind: self.resolve_path(setting) for kind, setting in files.items()}

    def get_matrix_file(self, cohort_name: str, layer: str) -> str:
        if layer != MAIN_LAYER:
            return self.resolve_path(self.config.layers[layer].matrices[cohort_name])
        cohort = self.config.cohorts[cohort_name]
        kind = "betas" if cohort.supplement else "samples"
        return self.resolve_path(cohort.matrix or f"{SOURCE_PREFIX}{cohort.geo}_{kind}")

    def get_annotation(self, layer: str, *keys: str) -> AnnotationConfig:
        """Return a layer's section. With `keys`, all others are at their defaults.

        A rule takes only the keys that it reads, so that changing another does not rerun it.
        """
        section: Any = self.config if layer == MAIN_LAYER else self.config.layers[layer]
        if not keys:
            return section.annotation
        return AnnotationConfig(**{key: getattr(section.annotation, key) for key in keys})

    def get_annotation_files(self, layer: str) -> dict[str, str]:
        annotation = self.get_annotation(layer)
        kinds = ["gene_sets", "genes", "positions", "feature_genes"]
        if is_database(self.resolve_path(annotation.gene_sets)):
            kinds.append("names")
        settings = {kind: getattr(annotation, kind) for kind in kinds}
        return {kind: self.resolve_path(setting) for kind, setting in settings.items() if setting}

    def get_prior_files(self) -> dict[str, str]:
        """Return the table of `feature_priors` of each layer that has one."""
        settings = {layer: self.get_annotation(layer).feature_priors for layer in self.layers}
        return {layer: self.resolve_path(path) for layer, path in settings.items() if path}

    def get_feature_lists(self, kind: str) -> dict[str, list[str]]:
        """Return each layer's files of `kind`, which is "exclude" or "flagged"."""
        return {
            layer: list(map(self.resolve_path, getattr(self.get_annotation(layer), kind)))
            for layer in self.layers
        }

    def list_feature_lists(self, kind: str) -> list[str]:
        return [path for paths in self.get_feature_lists(kind).values() for path in paths]

    def get_reference_files(self) -> dict[str, str]:
        """Return the coefficient files of the estimators that the covariates need."""
        config = self.config
        covariates = config.adjust.covariates
        kinds = [ESTIMATED_COVARIATES[name] for name in covariates if name in ESTIMATED_COVARIATES]
        is_from_geo = any(cohort.geo for cohort in config.cohorts.values())
        is_methylation = bool(kinds or (is_from_geo and config.annotation.positions))
        missing_age = config.adjust.missing_age
        uses_clock = missing_age == "clock" or (missing_age == "auto" and is_methylation)
        if uses_clock and "age" in map(str.lower, covariates):
            kinds.append("clock")
        return {kind: self.resolve_path(SOURCE_PREFIX + kind) for kind in kinds}

    def get_external_score_files(self, name: str) -> dict[str, str]:
        """Return the score's table, and any files that `biomm export` wrote beside it."""
        score = self.config.external_scores[name]
        files = {"weights": self.resolve_path(score.weights)}
        companions = get_companion_paths(files["weights"])
        files |= {kind: str(path) for kind, path in companions.items() if path.is_file()}
        return files | ({"means": self.resolve_path(score.means)} if score.means else {})

    def _iter_matrix_files(self) -> Iterator[str]:
        for cohort_name in self.cohorts:
            for layer in self.layers:
                yield self.get_matrix_file(cohort_name, layer)

    def _iter_sample_files(self) -> Iterator[str]:
        for cohort_name in self.cohorts:
            yield from self.get_sample_files(cohort_name).values()

    def _iter_input_files(self) -> Iterator[str]:
        yield from self._iter_matrix_files()
        yield from self._iter_sample_files()
        yield from self.get_reference_files().values()
        yield from self.list_feature_lists("exclude") + self.list_feature_lists("flagged")
        yield from self.get_prior_files().values()
        for layer in self.layers:
            yield from self.get_annotation_files(layer).values()
        for name in self.config.external_scores:
            yield from self.get_external_score_files(name).values()

    def is_large_download(self, source_name: str) -> bool:
        matrices = set(self._iter_matrix_files()) - set(self._iter_sample_files())
        return self.resolve_path(SOURCE_PREFIX + source_name) in matrices

    def get_mirror_files(self, source_name: str) -> list[str]:
        """Return the source's file in a local mirror, if it is there."""
        if not self.config.mirror:
            return []
        path = Path(self.config.mirror, self.sources[source_name].file).expanduser()
        return [str(path)] if path.is_file() else []

    @property
    def simulated_files(self) -> list[str]:
        if not self.config.simulate:
            return []
        names = list_simulated_files(self.config.simulate)
        return [str(Path(str(self.config.mirror), name)) for name in names]

    @property
    def measured_covariates(self) -> tuple[str, ...]:
        covariates = self.config.adjust.covariates
        return tuple(name for name in covariates if name not in ESTIMATED_COVARIATES)

    @property
    def categorical_covariates(self) -> tuple[str, ...]:
        names = {*self.config.adjust.categorical, *self.config.batches, self.config.group}
        return tuple(name for name in self.measured_covariates if name in names)
