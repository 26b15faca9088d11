"""The config sections `cohorts`, `layers`, `annotation` and `missing`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from biomm.outcomes.config import OutcomeConfig
from biomm.utils.config import ConfigSection, setting

# The file may give null, but `resolve_config` always fills this key in.
if TYPE_CHECKING:
    OverrideOutcomeConfig = OutcomeConfig
else:
    OverrideOutcomeConfig = OutcomeConfig | None


@dataclass(frozen=True)
class CohortConfig(ConfigSection):
    matrix: str | None = setting(
        "Features by samples, in either orientation: CSV or TSV, plain or compressed, Parquet, "
        "xlsx, .rds or .h5ad.",
        None,
        min_length=1,
    )
    samples: str | None = setting(
        "The sample table: CSV, TSV, xlsx, .h5ad, a SOFT family file or a series matrix.",
        None,
        min_length=1,
    )
    geo: str | None = setting(
        "A GEO series, whose files are downloaded.", None, pattern="^GSE[0-9]+$"
    )
    supplement: str | None = setting(
        "The series' supplementary file of betas. By default they are read from the series matrix.",
        None,
        pattern=r"^[^/\\]+$",
    )
    platform: str | None = setting(
        "The platform to select from a series that has several.", None, pattern="^GPL[0-9]+$"
    )
    sample_column: str | None = setting(
        "The column or GEO field that names each sample's column in the matrix. By default "
        "`sample`, or else the first.",
        None,
    )
    sample_pattern: str | None = setting(
        "A regular expression that extracts the ID from that column, from the matrix's names, or "
        "from both: its first group, or the whole match.",
        None,
    )
    columns: dict[str, str] = setting(
        "Maps the study's name of a column to this cohort's: {sex: gender}.", dict
    )
    extra_samples: str | None = setting(
        "A second table to join by sample ID, such as the output of Horvath's calculator.",
        None,
        min_length=1,
    )
    outcome: OverrideOutcomeConfig = setting(
        "Keys of `outcome` that differ in this cohort.", OutcomeConfig
    )
    detection_p: float = setting(
        "A value whose detection P exceeds this threshold is missing.", 0.01, ge=0, le=1
    )
    convert_scale: bool = setting(
        "Normalize raw counts to log CPM, convert methylation to the training cohort's scale, and "
        "reject any other difference in scale. If false, the values are used unchanged.",
        True,
    )


@dataclass(frozen=True)
class AnnotationConfig(ConfigSection):
    gene_sets: str = setting(
        "A GMT file under any extension, a table of sets and genes, or org.Hs.eg.db as .sqlite or "
        ".tar.gz.",
        "source:org_hs",
        min_length=1,
    )
    names: str | None = setting(
        "GO.db, for the names of GO terms. Read only with org.Hs.eg.db.",
        "source:go_db",
        min_length=1,
    )
    branches: tuple[Literal["BP", "MF", "CC"], ...] = setting(
        "The branches of GO to select from org.Hs.eg.db.", ("BP",), min_length=1
    )
    propagated: bool = setting(
        "Whether a term from org.Hs.eg.db includes the genes of its descendants.", False
    )
    genes: str | None = setting(
        "A table with any of entrez, symbol and ensembl, to translate between them, and with "
        "chrom, start and end, to locate genes. Or a TxDb.",
        None,
        min_length=1,
    )
    positions: str | None = setting(
        "For features that are sites: an Illumina or Zhou lab manifest, a SOFT platform file, or "
        "a table of feature, chrom and pos. Only autosomal sites are used.",
        None,
        min_length=1,
    )
    feature_genes: str | None = setting(
        "A table of features and their genes, used instead of the window around each gene.",
        None,
        min_length=1,
    )
    feature_priors: str | None = setting(
        "A table of features and outside evidence, whose weight `stacked` learns: z, effect and "
        "standard_error, p_value, or one numeric column such as reliability. It must not come from "
        "the outcomes of this study's samples.",
        None,
        min_length=1,
    )
    exclude: tuple[str, ...] = setting(
        "Files that list features to exclude, in their first column of IDs.", ()
    )
    flagged: tuple[str, ...] = setting(
        "Files that list features to keep but flag in the report, such as cross-reactive or SNP "
        "probes.",
        (),
    )
    drop_multi_locus_genes: bool = setting(
        "Drop each gene that a TxDb has on several sequences or strands, as R's GenomicFeatures "
        "does. This loses C4A and most of the MHC, which have copies on haplotype contigs.",
        False,
    )
    flank: int = setting("Bases on either side of a gene whose sites belong to it.", 20000, ge=0)
    min_genes: int = setting(
        "The minimum number of genes with a measured feature in a category.", 10, ge=1
    )
    max_genes: int = setting("The maximum number of such genes.", 200, ge=1)
    min_features: int = setting("The minimum number of features in a category.", 1, ge=1)
    check_build: bool = setting(
        "Reject positions and genes whose coordinates or file names show different genome builds. "
        "Builds that are declared inside the files are always compared.",
        True,
    )


@dataclass(frozen=True)
class LayerConfig(ConfigSection):
    matrices: dict[str, str] = setting("The layer's matrix for each cohort.")
    annotation: AnnotationConfig = setting(
        "As `annotation`. It inherits all keys but positions, feature_genes, feature_priors, "
        "exclude and flagged.",
        AnnotationConfig,
    )


@dataclass(frozen=True)
class MissingConfig(ConfigSection):
    per_sample: float = setting(
        "A sample with a greater fraction of missing values is dropped.", 0.2, ge=0, le=1
    )
    per_feature: float = setting(
        "A feature with a greater fraction of missing values is dropped.", 0.2, ge=0, le=1
    )
