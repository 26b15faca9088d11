"""The losses through which an outcome type instructs a learner."""

from enum import StrEnum


class Loss(StrEnum):
    LOGISTIC = "logistic"  # the target is 0 or 1
    SQUARED = "squared"
    COX = "cox"  # the target has two columns, time and event; scores are log relative hazards
