"""Read a cohort's sample table, and separate the outcome from what models may read."""

from collections.abc import Sequence

import pandas as pd

from biomm.data.config import CohortConfig
from biomm.data.covariates.measured import parse_covariate
from biomm.data.covariates.names import ESTIMATED_COVARIATES
from biomm.data.sample_ids import ID_COLUMNS, index_by_id
from biomm.io.delimited import SUMMARY_PATTERN
from biomm.io.geo import is_geo_file, read_geo_samples
from biomm.io.h5ad import is_h5ad, read_obs
from biomm.io.identifiers import match_ids
from biomm.io.tables import find_column, get_column, read_table
from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.labels import build_label_table
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.logging import logger


def _drop_footer(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the totals below the last sample."""
    row_count = len(table)
    while row_count > 1 and SUMMARY_PATTERN.fullmatch(str(table.iloc[row_count - 1, 0])):
        row_count -= 1
    return table.iloc[:row_count]


def _read_indexed_table(
    path: StrPath, cohort: CohortConfig, required: Sequence[str] = ()
) -> pd.DataFrame:
    if is_h5ad(path):
        table = read_obs(path)
    elif is_geo_file(path):
        table = read_geo_samples(path, cohort.platform)
    else:
        expected = [cohort.sample_column or "sample", *ID_COLUMNS, *required]
        table = _drop_footer(read_table(path, expected))
    return index_by_id(table, path, cohort)


def _join_extra_table(table: pd.DataFrame, path: StrPath) -> pd.DataFrame:
    """Add the new columns of a second table, such as the output of Horvath's calculator."""
    extra = _read_indexed_table(path, CohortConfig())
    matches = match_ids(list(table.index), list(extra.index))
    if matches.empty:
        raise InputError(
            f"{path} shares no sample with its cohort: it has {format_examples(extra.index, 3)}, "
            f"and the cohort has {format_examples(table.index, 3)}."
        )
    new_columns = [name for name in extra if find_column(table.columns, name) is None]
    return table.join(extra.loc[matches, new_columns].set_axis(matches.index))


def read_sample_table(
    path: StrPath,
    cohort: CohortConfig,
    required: Sequence[str] = (),
    extra: StrPath | None = None,
) -> pd.DataFrame:
    """Return text indexed by sample ID, with the `required` columns under exactly those names."""
    table = _read_indexed_table(path, cohort, required)
    metadata = table.attrs | {
        "source": str(path),
        "sample_column": cohort.sample_column,
        "sample_pattern": cohort.sample_pattern,
    }
    if extra:
        table = _join_extra_table(table, extra)
    for name, original_name in cohort.columns.items():
        values = get_column(table, path, original_name)
        table = table.drop(columns=values.name).assign(**{name: values})
    for name in required:
        table = table.rename(columns={get_column(table, path, name).name: name})
    table.attrs = metadata
    return table


def split_outcome(
    table: pd.DataFrame, outcome: OutcomeConfig, is_training: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `table` without the outcome's columns, and the label table."""
    source = table.attrs["source"]
    if is_training or any(find_column(table.columns, name) for name in outcome.columns):
        values = pd.concat([get_column(table, source, name) for name in outcome.columns], axis=1)
        table = table.drop(columns=values.columns)
    else:
        logger.warning(
            "%s has no column %r: it is scored, but not evaluated.", source, outcome.column
        )
        values = pd.DataFrame(pd.NA, table.index, list(outcome.columns), dtype="string")
    return table, build_label_table(values, outcome, source)


def read_samples_and_labels(
    path: StrPath,
    cohort: CohortConfig,
    covariates: Sequence[str],
    categorical: Sequence[str],
    is_training: bool,
    extra: StrPath | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a sample table, split the outcome off, and validate the measured `covariates`."""
    measured = [name for name in covariates if name not in ESTIMATED_COVARIATES]
    table = read_sample_table(path, cohort, measured, extra)
    samples, labels = split_outcome(table, cohort.outcome, is_training)
    # Parsing here reports an invalid value before the large downloads start.
    for name in measured:
        parse_covariate(samples[name], categorical=name in categorical, source=str(path))
    return samples, labels
