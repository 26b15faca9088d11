"""Parse numbers with decimal commas or thousands separators, and find missing-value codes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from biomm.io.delimited import MISSING_VALUES
from biomm.utils.errors import InputError

OTHER_MARK = {".": ",", ",": "."}
LEADING_GROUP = r"^[+-]?[1-9]\d{0,2}"
# By decimal mark: 1.234, which may also be an integer; 0.5; and 1,234.5 or 1,234,567.
AMBIGUOUS_PATTERNS = {mark: rf"{LEADING_GROUP}[{mark}]\d{{3}}$" for mark in OTHER_MARK}
DECIMAL_PATTERNS = {mark: rf"^[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?$" for mark in OTHER_MARK}
GROUPED_PATTERNS = {
    mark: rf"{LEADING_GROUP}(([{other}]\d{{3}})+[{mark}]\d+|([{other}]\d{{3}}){{2,}})$"
    for mark, other in OTHER_MARK.items()
}
GROUPING_SPACE = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
SPACE_GROUPED_PATTERN = rf"{LEADING_GROUP}({GROUPING_SPACE}\d{{3}})+([.,]\d+)?$"
PLAIN_PATTERN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"
SIGN = "[-+\N{MINUS SIGN}]"
NUMBER_LIKE_PATTERN = rf"(?i)^{SIGN}?([.,]?\d([\d.,]|{GROUPING_SPACE})*(e{SIGN}?\d+)?|inf(inity)?)$"

MISSING_CODES = (-99999, -9999, -999, -99, -9, 99, 999, 9999, 99999)
MIN_CODE_RATIO = 4  # of a code to the most extreme value that is not a code


class AmbiguousNumberError(InputError):
    """`mark` may be a decimal mark or a thousands separator in the number `text`."""

    def __init__(self, text: str, mark: str, source: str) -> None:
        super().__init__(
            f"{source}: {mark!r} in {text!r} may be a decimal mark or a thousands separator. "
            "Save the numbers with a decimal point and without thousands separators."
        )
        self.mark = mark


class NumberFormat(NamedTuple):
    """How to read 1.234 and 1,234. A mark that is in neither set makes such a number ambiguous."""

    decimal_marks: frozenset[str] = frozenset()
    grouping_marks: frozenset[str] = frozenset()
    is_provisional: bool = False  # assumed from the first rows, none of which proves it


def _match(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern).fill_null(False)


def _has_match(texts: pa.Array, pattern: str) -> bool:
    return _match(texts, pattern).true_count > 0


def mask_missing_text(texts: pa.Array) -> pa.Array:
    """Strip `texts`, and replace those in `MISSING_VALUES`, in any letter case, by null."""
    stripped = pc.utf8_trim_whitespace(texts)
    spellings = pa.array([spelling.lower() for spelling in MISSING_VALUES], stripped.type)
    return pc.if_else(pc.is_in(pc.ascii_lower(stripped), spellings), None, stripped)


def find_non_numeric(texts: pa.Array) -> np.ndarray:
    """Return which of the stripped `texts` are present, and a number in no format."""
    is_number = pc.match_substring_regex(texts, NUMBER_LIKE_PATTERN).fill_null(True)
    return ~is_number.to_numpy(zero_copy_only=False)


class NumberEvidence:
    """What the numbers of one matrix or column, separated by `delimiter`, show of their format."""

    def __init__(self, delimiter: str = "") -> None:
        self.delimiter = delimiter
        self.decimal_marks: set[str] = set()
        self.grouping_marks: set[str] = set()
        self.ambiguous_marks: set[str] = set()
        self.has_small_integer = False  # 1 to 999
        self.has_three_digit_integer = False

    def add(self, texts: pa.Array) -> None:
        for mark, other_mark in OTHER_MARK.items():
            marked = texts.filter(pc.match_substring(texts, mark))
            is_ambiguous = _match(marked, AMBIGUOUS_PATTERNS[mark])
            if is_ambiguous.true_count:
                self.ambiguous_marks.add(mark)
            unambiguous = marked.filter(pc.invert(is_ambiguous))
            if _has_match(unambiguous, DECIMAL_PATTERNS[mark]):
                self.decimal_marks.add(mark)
            if _has_match(unambiguous, GROUPED_PATTERNS[other_mark]):
                self.grouping_marks.add(mark)
                self.decimal_marks.add(other_mark)
        self.has_small_integer |= _has_match(texts, f"{LEADING_GROUP}$")
        self.has_three_digit_integer |= _has_match(texts, r"^[1-9]\d\d$")

    def is_decided(self, mark: str) -> bool:
        return mark in self.decimal_marks | self.grouping_marks

    def _is_decimal_by_convention(self, mark: str) -> bool:
        """Return False for 1.234 beside 999: three fixed decimals would have given 999.000."""
        if self.decimal_marks:
            return False
        if mark == ",":
            return self.delimiter == ";" and not self.has_small_integer
        if self.delimiter == "\t":
            return not self.has_three_digit_integer
        return self.delimiter != ";"  # which is the delimiter wherever the comma is decimal

    def infer_format(self, is_complete: bool = True) -> NumberFormat:
        """Return the format. `is_complete` says whether the deciding numbers were all added."""
        assumed_marks = set(filter(self._is_decimal_by_convention, self.ambiguous_marks))
        return NumberFormat(
            frozenset(self.decimal_marks - self.grouping_marks | assumed_marks),
            frozenset(self.grouping_marks - self.decimal_marks),
            is_provisional=bool(assumed_marks) and not is_complete,
        )


def _remove_matches(texts: pa.Array, is_selected: pa.Array, pattern: str) -> pa.Array:
    if not is_selected.true_count:
        return texts
    return pc.if_else(is_selected, pc.replace_substring_regex(texts, pattern, ""), texts)


def convert_numbers(texts: pa.Array, number_format: NumberFormat, source: str) -> pa.Array:
    """Convert stripped `texts` to float64. Text that is not a number becomes null."""
    texts = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    for mark, other_mark in OTHER_MARK.items():
        is_grouped = _match(texts, GROUPED_PATTERNS[other_mark])
        is_ambiguous = _match(texts, AMBIGUOUS_PATTERNS[mark])
        if mark in number_format.grouping_marks:
            texts = _remove_matches(texts, pc.or_(is_grouped, is_ambiguous), f"[{mark}]")
            continue
        is_invalid = is_grouped
        if mark not in number_format.decimal_marks:
            is_invalid = pc.or_(is_grouped, is_ambiguous)
        if is_invalid.true_count:
            raise AmbiguousNumberError(texts.filter(is_invalid)[0].as_py(), mark, source)
    texts = _remove_matches(texts, _match(texts, SPACE_GROUPED_PATTERN), GROUPING_SPACE)
    texts = pc.replace_substring(texts, ",", ".")
    return pc.if_else(_match(texts, PLAIN_PATTERN), texts, None).cast(pa.float64())


def find_missing_codes(
    blocks: Iterable[np.ndarray], codes: Iterable[int] = MISSING_CODES
) -> list[int]:
    """Return those of `codes` that occur in `blocks`, far outside the range of the other values."""
    codes = list(codes)
    present_codes: set[int] = set()
    minimum = 0.0
    magnitude = 0.0
    for block in blocks:
        is_code = np.isin(block, codes)
        present_codes.update(np.unique(block[is_code]).astype(int).tolist())
        minimum = np.fmin.reduce(block[~is_code], initial=minimum)
        magnitude = np.fmax.reduce(np.abs(block[~is_code]), initial=magnitude)
    return sorted(
        code
        for code in present_codes
        if code < MIN_CODE_RATIO * minimum or code > MIN_CODE_RATIO * magnitude > 0
    )


def mask_missing_codes(numbers: pd.Series) -> pd.Series:
    """Mask the codes in a sample column, where -9 and 99 are too plausible to count as codes."""
    codes = [code for code in MISSING_CODES if code not in (-9, 99)]
    return numbers.mask(numbers.isin(find_missing_codes([numbers.to_numpy()], codes)))
