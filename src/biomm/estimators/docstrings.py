"""Docstring entries that several estimators share."""

GROUP_PARAMETER = """\
groups : mapping, optional
    Each group's name and its columns, by name or by position. Groups may overlap. Integers are
    names if `X` is a DataFrame with integer columns, such as Entrez IDs. By default all columns
    form one group."""

COMMON_PARAMETERS = """\
ignore_unmeasured : bool
    Skip the members of `groups` that `X` lacks, and drop groups that are left empty. By default
    they are errors.
random_state : int, RandomState or None
    An integer acts as the workflow's `seed`."""

COMMON_ATTRIBUTES = """\
feature_importances_ : ndarray of shape (feature_count,)
    Of each column of `X`. They sum to 1, unless all are 0.
groups_ : ndarray of shape (group_count,)
    The names of the groups that were used, as sorted strings.
seed_ : int
    The seed of the fit.
n_features_in_ : int
feature_names_in_ : ndarray of shape (feature_count,)
    Only if all column names are strings."""

CLASSES_ATTRIBUTE = """\
classes_ : ndarray of shape (class_count,)
    Sorted. Of two, the second is the case. With more, `oob_scores_`, `group_merit_` and
    `group_importances_` have a last axis along the classes."""

HORIZON_PARAMETER = """\
horizon : float, optional
    The time by which the risk is predicted. By default, the median follow-up time, rounded."""

HORIZON_ATTRIBUTE = """\
horizon_ : float
    The horizon of the fit."""

TEST_PARAMETER = """\
Parameters
----------
X : array-like of shape (sample_count, feature_count)
    With the columns of `fit`, in the same order."""

FIT_PARAMETERS = """\
X : array-like of shape (sample_count, feature_count)
    Without missing values.
y : array-like of shape (sample_count,)
    For a time to an event, of shape (sample_count, 2): the time, and 1 for an event or 0.
sample_weight : array-like of shape (sample_count,), optional
    Non-negative and relative. A sample of weight 0 takes no part in the fit.
sample_groups : array-like of shape (sample_count,), optional
    A label such as the subject or family. Inner bootstraps and folds keep its samples together."""
