"""Convert an outcome column to labels."""

from dataclasses import asdict

import pandas as pd

from biomm.io.tables import normalize_values
from biomm.outcomes import get_outcome_type
from biomm.outcomes.base import Outcome
from biomm.outcomes.config import LabelValues, OutcomeConfig
from biomm.utils.config import convert_to_json, validate_config

# YAML reads an unquoted yes or true as a boolean, whichever spelling the table uses.
BOOLEAN_SPELLINGS = {True: ["true", "yes", "on"], False: ["false", "no", "off"]}


def normalize_config_values(values: LabelValues) -> set[str]:
    """Return the normalized spellings of `outcome.case`, `.control` or `.exclude`."""
    if values is None:
        return set()
    spellings = []
    for value in values if isinstance(values, tuple) else [values]:
        spellings += BOOLEAN_SPELLINGS[value] if isinstance(value, bool) else [str(value)]
    return set(normalize_values(pd.Series(spellings, dtype="string")))


def build_label_table(
    values: pd.Series | pd.DataFrame, config: OutcomeConfig, source: str
) -> pd.DataFrame:
    """Return each sample's normalized `value` and its `Outcome.label_columns`.

    `values` is the text of `config.columns`, in that order.
    """
    text = pd.DataFrame(values)
    table = get_outcome_type(config).parse_columns(text, config, source)
    table.insert(0, "value", normalize_values(text.iloc[:, 0]))
    table.attrs = {"source": source, "config": convert_to_json(asdict(config))}
    return table


def create_training_outcome(label_table: pd.DataFrame) -> Outcome:
    """Return the outcome of the rows of `label_table`, which are the training samples."""
    config = validate_config(OutcomeConfig, label_table.attrs["config"], "the label table")
    outcome_type = get_outcome_type(config)
    labeled = label_table[label_table["label"].notna()]
    return outcome_type.from_labels(outcome_type.read_labels(labeled), config)
