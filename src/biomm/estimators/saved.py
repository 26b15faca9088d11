"""A study's saved model, from Python."""

import warnings
from collections.abc import Sequence

import pandas as pd

from biomm.inference.bundle import ModelBundle
from biomm.inference.inputs import list_measured_covariates, score_frame
from biomm.inference.mode import ADJUSTMENT_OPTIONS
from biomm.inference.model_file import read_bundle
from biomm.inference.scoring import summarize_qc_log
from biomm.utils.errors import InputError, format_examples
from biomm.utils.files import StrPath
from biomm.utils.qc_log import QcLog


class SavedModel:
    """A `stacked` model with its training cohort's adjustment, as `load_model` returns it.

    Attributes
    ----------
    features : list of str
        The features that the model reads. Those of a further layer are named `<layer>::<feature>`.
    covariates : list of str
        The measured covariates that `predict` needs.
    """

    def __init__(self, bundle: ModelBundle) -> None:
        self._bundle = bundle
        self.features = list(bundle.features)
        self.covariates = list_measured_covariates(bundle)

    def predict(
        self,
        X: pd.DataFrame,
        covariates: pd.DataFrame | None = None,
        *,
        adjust: str = "auto",
        times: Sequence[float] = (),
    ) -> pd.Series | pd.DataFrame:
        """Return the scores of `biomm predict`. Imputed values are reported in a warning.

        Parameters
        ----------
        X : DataFrame
            Unadjusted values, with samples in rows and a unique index. Columns are matched by name.
        covariates : DataFrame, optional
            The sample table, which is matched with `X` by index. By default its columns are
            read from `X`.
        adjust : {"auto", "frozen", "cohort"}
            As `--adjust` of `biomm predict`.
        times : sequence of float, optional
            For a survival model: the times of the survival probabilities. By default its horizon.

        Returns
        -------
        Series or DataFrame
            Along `X.index`: the probability of a case, or the predicted value. For several
            classes and for survival, a DataFrame with the score columns of `biomm predict`. Its
            `attrs["adjustment"]` is the adjustment that was applied.
        """
        if adjust not in ADJUSTMENT_OPTIONS:
            raise InputError(
                f"adjust must be one of {format_examples(ADJUSTMENT_OPTIONS)}, got {adjust!r}."
            )
        qc_log = QcLog()
        table = score_frame(self._bundle, X, covariates, adjust, qc_log, times)
        for line in summarize_qc_log(qc_log):
            warnings.warn(line, stacklevel=2)
        details = table.loc[:, "adjustment":]
        columns = table.drop(columns=details.columns).set_axis(X.index)
        scores = columns if columns.shape[1] > 1 else columns["score"]
        scores.attrs = details.iloc[0].to_dict()
        return scores


def load_model(path: StrPath) -> SavedModel:
    """Open the `model.npz` of a study. The file holds no executable code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SavedModel

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or has a later format.
    """
    return SavedModel(read_bundle(path))
