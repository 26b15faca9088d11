"""The files that a study can download, and their URLs."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import yaml

from biomm.io.download.config import SourceConfig
from biomm.utils.errors import InputError, format_examples

type UrlTemplates = Mapping[str, list[str]]


class Source(NamedTuple):
    """One downloadable file."""

    file: str  # its name in the cache and in a mirror
    urls: tuple[str, ...]
    sha256: str | None = None
    path: str | None = None  # a local file that replaces the download
    record_urls: tuple[str, ...] = ()  # SOFT sample records, which can replace a series matrix
    # Records lack the series matrix's data table. If that may be read, they replace only a
    # series matrix that does not exist, and not one that is temporarily unavailable.
    needs_data_table: bool = True


class GeoSeries(NamedTuple):
    """The config keys `geo`, `supplement` and `platform` of a cohort."""

    accession: str
    supplement: str | None = None
    platform: str | None = None


def is_database(path: object) -> bool:
    """Return whether `path` names a Bioconductor annotation package or its SQLite file."""
    return str(path).endswith((".sqlite", ".tar.gz", ".tgz"))


def get_file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def _format_urls(templates: list[str], series: GeoSeries, file: str = "") -> tuple[str, ...]:
    fields = {
        "accession": series.accession,
        "prefix": f"GSE{series.accession[3:-3]}nnn",
        "platform": f"-{series.platform}" if series.platform else "",
        "file": file,
    }
    return tuple(dict.fromkeys(template.format(**fields) for template in templates))


def _build_series_sources(
    series: GeoSeries, templates: UrlTemplates, needs_data_table: bool
) -> dict[str, Source]:
    matrix_urls = _format_urls(templates["samples"], series)
    sources = {
        f"{series.accession}_samples": Source(
            get_file_name(matrix_urls[0]),
            matrix_urls,
            record_urls=_format_urls(templates["records"], series),
            needs_data_table=needs_data_table,
        )
    }
    if series.supplement:
        prefix = f"{series.accession}_"
        file = prefix + series.supplement.removeprefix(prefix)
        betas_urls = _format_urls(templates["betas"], series, file)
        sources[f"{series.accession}_betas"] = Source(file, betas_urls)
    return sources


def _apply_override(sources: Mapping[str, Source], name: str, override: SourceConfig) -> Source:
    if override.urls:
        file = get_file_name(override.urls[0]) or name
        return Source(file, tuple(override.urls), override.sha256, override.path)
    if name not in sources:
        raise InputError(
            f"sources.{name} has no urls, and is not in the catalogue: "
            f"{format_examples(sources, 30)}."
        )
    source = sources[name]
    return source._replace(sha256=override.sha256 or source.sha256, path=override.path)


def build_catalogue(
    series: Iterable[GeoSeries], overrides: Mapping[str, SourceConfig]
) -> dict[str, Source]:
    """Return every source by name.

    Parameters
    ----------
    series : iterable of GeoSeries
        Each adds the source `<accession>_samples` and, with a supplement, `<accession>_betas`.
    overrides : mapping of str to SourceConfig
        The config section `sources`, which changes entries or adds new ones.
    """
    catalogue = yaml.safe_load(files("biomm.io.download").joinpath("catalogue.yaml").read_bytes())
    sources = {
        name: Source(get_file_name(entry["urls"][0]), tuple(entry["urls"]), entry.get("sha256"))
        for name, entry in catalogue["files"].items()
    }
    series = list(series)
    accessions_without_supplement = {entry.accession for entry in series if not entry.supplement}
    for entry in series:
        needs_data_table = entry.accession in accessions_without_supplement
        series_sources = _build_series_sources(entry, catalogue["series"], needs_data_table)
        for name, source in series_sources.items():
            if sources.setdefault(name, source) != source:
                raise InputError(
                    f"Two cohorts use different files of {entry.accession}: "
                    f"{sources[name].file} and {source.file}. Add an entry for one of them "
                    "under `sources`, and set that cohort's `matrix` or `samples` to it."
                )
    for name, override in overrides.items():
        sources[name] = _apply_override(sources, name, override)
    return sources
