"""The figure captions, for `snakemake --report`."""

from biomm.report.figures import FIGURES

CAPTIONS = {name: entry.caption for name, entry in FIGURES.items()}
