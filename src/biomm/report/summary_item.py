"""One question of the report's first screen, with its answer."""

from typing import Literal, NamedTuple


class SummaryItem(NamedTuple):
    question: str
    answer: str
    detail: str
    status: Literal["neutral", "positive", "null", "warning"] = "neutral"  # a CSS class
