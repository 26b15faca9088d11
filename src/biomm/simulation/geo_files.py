"""Write simulated data in the file formats of GEO and Illumina."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from xopen import xopen

from biomm.io.geo import SIMULATED
from biomm.utils.files import StrPath, atomic_write


@contextmanager
def _open_gzip_writer(path: StrPath, mode: Any) -> Iterator[Any]:
    with (
        atomic_write(path) as temporary_path,
        xopen(temporary_path, mode, compresslevel=1, threads=0) as stream,
    ):
        yield stream


def write_series_matrix(
    path: StrPath,
    accession: str,
    fields: Mapping[str, Sequence[str]],
    characteristics: pd.DataFrame,
) -> None:
    """Write a series matrix with an empty data table. `fields` must include geo_accession."""
    characteristic_rows = [
        ("characteristics_ch1", [f"{key}: {value}" for value in values])
        for key, values in characteristics.items()
    ]
    with _open_gzip_writer(path, "wt") as stream:
        writer = csv.writer(stream, "excel-tab", quoting=csv.QUOTE_ALL, lineterminator="\n")
        stream.write(f'!Series_title\t"{SIMULATED}: no real person is in this file"\n')
        stream.write(f'!Series_geo_accession\t"{accession}"\n\n')
        for field, values in [*fields.items(), *characteristic_rows]:
            stream.write(f"!Sample_{field}\t")
            writer.writerow(values)
        stream.write("!series_matrix_table_begin\n")
        writer.writerow(["ID_REF", *fields["geo_accession"]])
        stream.write("!series_matrix_table_end\n")


def write_betas(
    path: StrPath, sample_ids: Sequence[str], blocks: Iterable[tuple[Sequence[str], np.ndarray]]
) -> None:
    """Write blocks of (probes, betas) as R's write.csv does: 15 digits, no name for column 1."""
    column_names = ["", *sample_ids]
    options = arrow_csv.WriteOptions(include_header=False)
    with _open_gzip_writer(path, "wb") as stream:
        stream.write((",".join(f'"{name}"' for name in column_names) + "\n").encode())
        for probes, betas in blocks:
            sample_columns = map(pa.array, np.ascontiguousarray(betas.round(15).T))
            table = pa.table([pa.array(list(probes)), *sample_columns], column_names)
            buffer = pa.BufferOutputStream()
            arrow_csv.write_csv(table, buffer, options)
            stream.write(buffer.getvalue().to_pybytes())


def write_manifest(path: StrPath, sites: pd.DataFrame) -> None:
    """Write the columns chrom and pos of `sites` as an Illumina manifest on hg19."""
    table = pd.DataFrame(
        {"Name": sites.index, "Genome_Build": 37, "CHR": sites["chrom"], "MAPINFO": sites["pos"]}
    )
    with _open_gzip_writer(path, "wt") as stream:
        stream.write("Illumina, Inc.,,,\n[Heading],,,,\n")
        stream.write(f"Descriptor File Name,{SIMULATED},,,\n[Assay],,,,\n")
        table.to_csv(stream, index_label="IlmnID", lineterminator="\n")
        stream.write("[Controls],,,,\n21630339,STAINING,-99,DNP(20K),\n")
