"""The config section `outcome`."""

from dataclasses import dataclass

from biomm.utils.config import ConfigSection, setting
from biomm.utils.errors import InputError

type LabelValue = str | bool | int | float
type LabelValues = LabelValue | tuple[LabelValue, ...] | None


@dataclass(frozen=True)
class OutcomeConfig(ConfigSection):
    column: str = setting(
        "The column of the sample table, or the GEO characteristic, that holds the outcome.",
        "label",
    )
    case: LabelValues = setting(
        "The value, or list of values, of a case. Letter case and surrounding spaces are ignored.",
        None,
    )
    control: LabelValues = setting(
        "The value(s) of a control. Required when the column has more than two.", None
    )
    exclude: LabelValues = setting("Values that count as a missing outcome.", None)
    continuous: bool = setting("Predict a number instead of a class.", False)
    classes: tuple[LabelValues, ...] = setting(
        "Three or more values of `column`, for a multi-class outcome. A nested list merges its "
        "values into one class.",
        (),
    )
    time: str | None = setting(
        "The column of follow-up times, for a time-to-event outcome. The event is `column` = "
        "`case`, and any other value is censored.",
        None,
        min_length=1,
    )
    horizon: float | None = setting(
        "The time, in the unit of `time`, by which the risk of the event is predicted. By default, "
        "the training cohort's median follow-up time, rounded.",
        None,
        gt=0,
    )

    def __post_init__(self) -> None:
        selectors = {"continuous": self.continuous, "classes": self.classes, "time": self.time}
        if len(keys := [key for key, value in selectors.items() if value]) > 1:
            raise InputError(f"{' and '.join(keys)} select different types of outcome: set one.")
        if self.classes and (self.case is not None or self.control is not None):
            raise InputError("classes excludes case and control.")
        if self.time and self.time.lower() == self.column.lower():
            raise InputError(f"time and column are both {self.time!r}: column must hold the event.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of the sample table that hold the outcome, `column` first."""
        return (self.column, self.time) if self.time else (self.column,)
