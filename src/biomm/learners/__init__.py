"""The registry of learners, which stage 1, stage 2 and the conventional arm share."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

lazy from biomm.learners.base import Learner


class LearnerEntry(NamedTuple):
    class_path: str  # imported on use, so that a job loads only the learners it runs
    title: str  # in the report
    is_supervised: bool = True


LEARNERS = {
    "forest": LearnerEntry("biomm.learners.forest:RandomForest", "random forest"),
    "svm": LearnerEntry("biomm.learners.svm:SupportVectorMachine", "SVM"),
    "logit": LearnerEntry("biomm.learners.logit:RidgeLogit", "ridge regression"),
    "lasso": LearnerEntry("biomm.learners.penalized:Lasso", "LASSO"),
    "elastic_net": LearnerEntry("biomm.learners.penalized:ElasticNet", "elastic net"),
    "pca": LearnerEntry("biomm.learners.components:FirstComponent", "PCA", False),
    "sparse_pca": LearnerEntry("biomm.learners.components:SparseComponent", "sparse PCA", False),
}
SUPERVISED_LEARNERS = tuple(name for name, entry in LEARNERS.items() if entry.is_supervised)

if TYPE_CHECKING:
    LearnerName = str
    SupervisedLearnerName = str
else:
    LearnerName = Literal[*LEARNERS]
    SupervisedLearnerName = Literal[*SUPERVISED_LEARNERS]


def create_learner(learner: str | Learner, tree_count: int = 100) -> Learner:
    """Instantiate the registered learner of that name. A Learner instance is returned as it is."""
    if not isinstance(learner, str):
        return learner
    return resolve_name(LEARNERS[learner].class_path).create(tree_count)
