"""Match sample IDs between files, including IDs that a program has rewritten."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import pandas as pd

GENOMESTUDIO_SUFFIX = r"[\W_]AVG[\W_]?(?:Beta|Signal)"
# What aligners, scanners and GenomeStudio add to the ID in a file's or a column's name.
FILE_AFFIX_PATTERN = re.compile(
    r"^.*[/\\](?=.*\.(?:bam|sam|cram|cel|idat)(?:\.gz)?$|\d+_R\d\dC\d\d)"
    r"|^GSM\d+_(?=\d+_R\d\dC\d\d)"
    r"|(?:[._]?Aligned|[._](?:sorted\w*|out|dedup|Grn|Red))*\.(?:bam|sam|cram|cel|idat)(?:\.gz)?$"
    rf"|{GENOMESTUDIO_SUFFIX}$",
    re.IGNORECASE,
)
SUFFIX_START_PATTERN = re.compile(r"(?<=.)[\W_]")


def convert_to_r_name(name: str) -> str:
    """Return `name` as R's make.names writes it."""
    has_valid_start = re.match(r"[^\W\d_]|\.(?!\d)", name)
    return re.sub(r"[^\w.]", ".", name if has_valid_start else f"X{name}")


def extract_id(pattern: str, value: str) -> str | None:
    """Return the first group of `pattern` in `value`, or else the whole match."""
    match = re.search(pattern, value)
    if match is None:
        return None
    return match[1] if match.groups() else match[0]


def match_exact_ids(ids: Sequence[str], candidates: Sequence[str]) -> pd.Series:
    """Map each of `ids` to the candidate that equals it or, unambiguously, its R name."""
    candidate_set = set(candidates)
    spellings = {name: name if name in candidate_set else convert_to_r_name(name) for name in ids}
    matches = pd.Series(
        {name: spelling for name, spelling in spellings.items() if spelling in candidate_set},
        dtype=object,
    )
    return matches[(matches.index == matches) | ~matches.duplicated(keep=False)]


def _index_by_key(names: Sequence[str], get_key: Callable[[str], str | None]) -> pd.Series:
    """Return `names` by their key, without those whose key is absent or not unique."""
    indexed = pd.Series(names, [get_key(name) for name in names], dtype=object)
    return indexed[indexed.index.notna() & ~indexed.index.duplicated(keep=False)]


def _match_by_key(
    ids: Sequence[str],
    candidates: Sequence[str],
    get_id_key: Callable[[str], str | None],
    get_candidate_key: Callable[[str], str | None],
) -> pd.Series:
    id_by_key = _index_by_key(ids, get_id_key)
    candidate_by_key = _index_by_key(candidates, get_candidate_key)
    keys = match_exact_ids(list(id_by_key.index), list(candidate_by_key.index))
    return candidate_by_key[keys].set_axis(list(id_by_key[keys.index]))


def _fold_id(name: str) -> str:
    return unicodedata.normalize("NFC", name).upper()  # upper case keeps R's prefix X


def _remove_file_affixes(name: str) -> str:
    return _fold_id(FILE_AFFIX_PATTERN.sub("", name))


def _find_suffix(names: Sequence[str], stems: Sequence[str]) -> str:
    """Return the suffix that extends `stems` to `names`, or "" unless there is exactly one.

    Several, as in P1_tumor and P2_normal, distinguish samples and cannot be ignored.
    """
    stem_set = {*stems, *map(convert_to_r_name, stems)}
    suffixes = {
        name[separator.start() :]
        for name in names
        for separator in SUFFIX_START_PATTERN.finditer(name)
        if name[: separator.start()] in stem_set
    }
    return suffixes.pop() if len(suffixes) == 1 else ""


def _match_without_suffix(ids: Sequence[str], candidates: Sequence[str]) -> pd.Series:
    if suffix := _find_suffix(candidates, ids):
        return _match_by_key(ids, candidates, str, lambda name: name.removesuffix(suffix))
    if suffix := _find_suffix(ids, candidates):
        return _match_by_key(ids, candidates, lambda name: name.removesuffix(suffix), str)
    return pd.Series(dtype=object)


def match_ids(
    ids: Sequence[str], candidates: Sequence[str], pattern: str | None = None
) -> pd.Series:
    """Map each of `ids` to the one candidate that names the same sample, if there is one.

    IDs match if they are equal, also after R's make.names or in another letter case. If none is
    equal, they are compared after extracting `pattern` from the candidates; or else without
    directories and file extensions; or else without a suffix that only one side has.
    """
    matches = match_exact_ids(ids, candidates)
    if 0 < len(matches) < min(len(ids), len(candidates)):
        other_ids = sorted(set(ids).difference(matches.index))
        other_candidates = sorted(set(candidates).difference(matches))
        other_matches = _match_by_key(other_ids, other_candidates, _fold_id, _fold_id)
        return pd.concat([matches, other_matches])
    if matches.empty and pattern:
        matches = _match_by_key(ids, candidates, str, lambda name: extract_id(pattern, name))
    if matches.empty:
        matches = _match_by_key(ids, candidates, _remove_file_affixes, _remove_file_affixes)
    if matches.empty:
        matches = _match_without_suffix(ids, candidates)
    return matches
