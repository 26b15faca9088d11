"""The config section `report`."""

from dataclasses import dataclass

from biomm.utils.config import ConfigSection, setting


@dataclass(frozen=True)
class ReportConfig(ConfigSection):
    outcome: str | None = setting(
        "The outcome's name in running text, such as `overall survival`. By default it is derived "
        "from the `outcome` section.",
        None,
        min_length=1,
    )
    unit: str | None = setting(
        "The unit of a continuous outcome or of the follow-up time, such as `years`.",
        None,
        min_length=1,
    )
