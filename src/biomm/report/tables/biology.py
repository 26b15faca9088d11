"""The tables of features and of subgroups."""

from biomm.report.data import ReportData
from biomm.report.formatting import (
    MISSING_TEXT,
    Row,
    format_count,
    format_exact_p_value,
    format_flag,
    format_number,
    format_p_value,
    format_percent,
    format_significant,
)
from biomm.report.tables import DisplayTable, get_class_field

LISTED_FEATURE_COUNT = 10
LISTED_GENE_COUNT = 2  # for each feature


def format_inflation_table(report: ReportData) -> DisplayTable:
    rows = [
        {
            "Cohort": row["cohort"],
            "Samples": format_count(row["n"]),
            "Features tested": format_count(row["features"]),
            "Inflation factor λ": format_number(row["inflation"]),
            "λ, rank test": format_number(row.get("controlled_inflation")),
            "Significant": format_count(row["significant_count"]),
            "Replicated": format_count(row["replicated_count"]),
        }
        for row in report.get_records("inflation")
    ]
    return DisplayTable(rows, "inflation.tsv")


def _shorten_gene_list(genes: str) -> str:
    symbols = genes.split(", ")
    return ", ".join(symbols[:LISTED_GENE_COUNT]) + (", …" if symbols[LISTED_GENE_COUNT:] else "")


def _format_replication(row: Row, cohort: str) -> str:
    effect = format_significant(row[f"effect_{cohort}"])
    return f"{effect} *" if row[f"replicated_{cohort}"] else effect


def format_association_table(report: ReportData) -> DisplayTable:
    """Show the features with the smallest p-values."""
    table = report["associations"].dropna(subset="log10_p")
    cohorts = [name for name in report.config["cohorts"] if f"replicated_{name}" in table]
    rows = []
    for row in table.nlargest(LISTED_FEATURE_COUNT, "log10_p").to_dict("records"):
        has_genes = isinstance(row["genes"], str) and row["genes"] not in ("", row["feature"])
        fields = {
            "Feature": row["feature"],
            "Genes": _shorten_gene_list(row["genes"]) if has_genes else MISSING_TEXT,
            **get_class_field(row),
            "Effect": format_significant(row["effect"]),
            "SE": format_significant(row["standard_error"]),
            "p": format_exact_p_value(row["p_value"]),
            "FDR": format_exact_p_value(row["fdr"]),
            "p, rank test": format_exact_p_value(row.get("controlled_p_value")),
            "Significant": format_flag(row["significant"]),
        }
        for cohort in cohorts:
            fields[f"Effect in {cohort}"] = _format_replication(row, cohort)
        rows.append(fields)
    legend = "* replicated. " if cohorts else ""
    return DisplayTable(rows, f"{legend}associations.tsv.gz has all features")


def format_subgroup_table(report: ReportData) -> DisplayTable:
    names = report.category_names
    rows = [
        {
            "Subgroup": row["subgroup"],
            "Elevated in": "; ".join(names.reindex(row["categories"].split("; ")).dropna()),
            "Stability": format_number(row["stability"]),
            "Cohort": row["cohort"],
            "Of the cases": format_percent(row["share_of_cases"]),
            "Of the controls": format_percent(row["share_of_controls"]),
            "Replication p": format_p_value(row["p_value"]),
        }
        for row in sorted(report.get_records("subgroups"), key=lambda row: row["subgroup"])
    ]
    return DisplayTable(rows, "subgroups.tsv, profiles.tsv")
