"""Read the samples of a GEO series, from its series matrix or its SOFT family file."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, takewhile, zip_longest

import pandas as pd
lazy import GEOparse

from biomm.io.encoding import open_text
from biomm.io.tables import mask_missing_values
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath, open_binary

type SampleRecord = dict[str, list[str]]  # the values of each field, named without "!Sample_"

SIMULATED = "SIMULATED by biomm"  # in the first line of a simulated series
SAMPLE_FIELDS = (
    "geo_accession",
    "title",
    "description",
    "source_name_ch1",
    "source_name_ch2",
    "platform_id",
)
CHANNELS = ("ch1", "ch2")


def _unquote(field: str) -> str:
    return field[1:-1] if len(field) > 1 and field[0] == field[-1] == '"' else field


def _parse_series_matrix_records(lines: Iterator[str], path: StrPath) -> list[SampleRecord]:
    header = takewhile(lambda line: not line.startswith("!series_matrix_table_begin"), lines)
    sample_lines = (line for line in header if line.startswith("!Sample_"))
    # GEO quotes each value, and does not escape the quotes inside it.
    fields = (
        [_unquote(field) for field in line.rstrip("\r\n").split("\t")] for line in sample_lines
    )
    rows = [(row[0].removeprefix("!Sample_"), row[1:]) for row in fields]
    if next(lines, None) is None:
        raise InputError(f"{path} is truncated: it ends before its table.")
    records: list[SampleRecord] = [{} for _ in dict(rows).get("geo_accession", [])]
    for field, values in rows:
        if len(values) != len(records) and field.startswith((*SAMPLE_FIELDS, "characteristics")):
            raise InputError(
                f"{path}: a !Sample_{field} line has {len(values)} values "
                f"for {len(records)} samples."
            )
        for record, value in zip(records, values, strict=False):
            record.setdefault(field, []).append(value)
    return records


def iter_soft_entries(lines: Iterator[str], entity: str) -> Iterator[tuple[str, Iterator[str]]]:
    """Stream the name and the lines of each entry of `entity`, such as SAMPLE or PLATFORM."""
    current_heading = ""

    def get_heading(line: str) -> str:
        nonlocal current_heading
        if line.startswith("^"):
            current_heading = line
        return current_heading

    for heading, entry_lines in groupby(lines, get_heading):
        if heading.startswith(f"^{entity}"):
            yield heading.partition("=")[2].strip(), entry_lines


def _parse_soft_records(lines: Iterator[str]) -> list[SampleRecord]:
    GEOparse.logger.set_verbosity("ERROR")
    records = []
    for name, entry_lines in iter_soft_entries(lines, "SAMPLE"):
        metadata_lines = [line for line in entry_lines if line.startswith("!Sample_")]
        metadata = GEOparse.parse_GSM(metadata_lines, name).metadata
        records.append({"geo_accession": [name]} | metadata)
    return records


def _parse_characteristics(record: SampleRecord, field: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the value of each characteristic. One without a key has that of `field`."""
    for characteristic in filter(str.strip, record.get(field, [])):
        key, separator, value = (part.strip() for part in characteristic.partition(":"))
        if not separator:
            yield field, key
        else:
            yield f"characteristic {key}" if key in SAMPLE_FIELDS else key, value


def _tabulate_channel(records: list[SampleRecord], channel: str) -> pd.DataFrame:
    """Return a column for each key, because their order differs between samples.

    A key with several values in a sample gives the columns key_1, key_2 and so on, and none under
    its own name, so that a study must choose between them.
    """
    spellings: dict[str, str] = {}
    values_by_key: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for index, record in enumerate(records):
        for key, value in _parse_characteristics(record, f"characteristics_{channel}"):
            values = values_by_key[spellings.setdefault(key.casefold(), key)][index]
            if value not in values:
                values.append(value)
    columns = {}
    for key, values_by_sample in values_by_key.items():
        occurrences = list(zip_longest(*values_by_sample.values()))
        for occurrence, column in enumerate(occurrences, start=1):
            name = key if len(occurrences) == 1 else f"{key}_{occurrence}"
            while name != key and name in values_by_key:
                name += "_repeated"
            columns[name] = pd.Series(column, list(values_by_sample))
    return pd.DataFrame(columns, range(len(records)))


def _tabulate_records(records: list[SampleRecord]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            field if occurrence == 1 else f"{field}_{occurrence}": value
            for field in SAMPLE_FIELDS
            for occurrence, value in enumerate(record.get(field, []), start=1)
        }
        for record in records
    )
    for channel in CHANNELS:
        table = table.join(_tabulate_channel(records, channel), suffixes=("", f"_{channel}"))
    return table


def is_geo_file(path: StrPath) -> bool:
    with open_binary(path) as stream:
        return stream.read(100).lstrip(b"\xef\xbb\xbf\r\n").startswith((b"!Series_", b"^"))


def read_geo_samples(path: StrPath, platform: str | None = None) -> pd.DataFrame:
    """Return one row for each sample, with its `SAMPLE_FIELDS` and its characteristics.

    A key of the second channel that the first also has gains the suffix _ch2.
    """
    with open_text(path) as lines:
        first_line = next(filter(str.strip, lines), "")
        if first_line.startswith("!Series_"):
            records = _parse_series_matrix_records(lines, path)
        elif first_line.startswith("^"):
            records = _parse_soft_records(chain([first_line], lines))
        else:
            raise InputError(
                f"{path} is neither a series matrix nor SOFT. It starts with {first_line[:60]!r}."
            )
    if not records:
        raise InputError(f"{path} describes no sample.")
    table = mask_missing_values(_tabulate_records(records))
    if platform and "platform_id" in table:
        if platform not in set(table["platform_id"]):
            raise InputError(
                f"{path} has no sample on platform {platform}. "
                f"Its platforms: {format_examples(table['platform_id'])}."
            )
        table = table[table["platform_id"] == platform]
    table.attrs["simulated"] = SIMULATED in first_line
    return table
