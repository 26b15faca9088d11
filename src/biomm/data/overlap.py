"""Reject a list or table whose IDs are spelled differently from those that it must match."""

from collections import Counter
from collections.abc import Collection, Iterable

from biomm.io.delimited import normalize_name
from biomm.io.feature_ids import get_id_type
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcAction, QcLog

MIN_MATCHED_FRACTION = 0.1  # of the smaller of two collections
# These have one spelling, so an entry that is absent from the data is not misspelled.
ACCESSION_TYPES = {"probe", "variant", "ensembl"}


def _find_respellings(ids: set[str], targets: set[str]) -> dict[str, str]:
    """Map each unmatched ID to a target that differs only in letter case or punctuation."""
    target_by_key = {normalize_name(name): name for name in sorted(targets - ids)}
    keys = {name: normalize_name(name) for name in sorted(ids - targets)}
    return {name: target_by_key[key] for name, key in keys.items() if key in target_by_key}


def build_overlap_error(
    ids: Collection[str], targets: Collection[str], source: str, target_name: str, remedy: str
) -> InputError:
    """Return an error that shows unmatched IDs of both sides."""
    id_set = set(ids)
    target_set = set(targets)
    respellings = _find_respellings(id_set, target_set)
    id_examples = respellings.keys() or sorted(id_set - target_set or id_set)
    target_examples = respellings.values() or sorted(target_set - id_set or target_set)
    return InputError(
        f"{source} matches {len(id_set & target_set):,} of the {len(target_set):,} {target_name}. "
        f"It has {format_examples(id_examples, 3)}, and the {target_name} are "
        f"{format_examples(target_examples, 3)}. {remedy}"
    )


def _is_mostly_respelled(ids: set[str], targets: set[str]) -> bool:
    match_count = len(ids & targets)
    if 2 * match_count >= min(len(ids), len(targets)):
        return False
    return len(_find_respellings(ids, targets)) > match_count


def check_overlap(
    ids: Iterable[str], targets: Iterable[str], source: str, target_name: str, remedy: str
) -> None:
    """Raise InputError if few `ids` of the table `source` are among `targets`.

    Either side may be a small subset of the other.
    """
    id_set = set(ids)
    target_set = set(targets)
    min_count = max(1, MIN_MATCHED_FRACTION * min(len(id_set), len(target_set)))
    if len(id_set & target_set) < min_count or _is_mostly_respelled(id_set, target_set):
        raise build_overlap_error(id_set, target_set, source, target_name, remedy)


def check_feature_list(
    ids: set[str], features: set[str], annotated: set[str], source: str, qc_log: QcLog
) -> None:
    """Raise InputError unless the list `source` spells its `ids` as `features` are spelled.

    A list may match little or nothing, because the matrix was filtered by it already. It is then
    accepted if its IDs are of the features' type, and are accessions or are in `annotated`.
    """
    match_count = len(ids & features)
    if ids and 2 * match_count <= len(ids):
        feature_types = set(map(get_id_type, features))
        if "probe" in feature_types:
            feature_types.add("variant")  # the SNP probes of an array
        type_counts = Counter(map(get_id_type, ids))
        comparable_types = feature_types & type_counts.keys()
        is_comparable = 2 * sum(type_counts[name] for name in comparable_types) >= len(ids)
        is_recognized = bool(match_count or comparable_types & ACCESSION_TYPES or ids & annotated)
        if not (is_comparable and is_recognized) or _is_mostly_respelled(ids, features):
            remedy = "List one feature a line, with the matrix's IDs, or remove the list."
            raise build_overlap_error(ids, features, source, "features", remedy)
    reason = f"{source}: {match_count:,} of its {len(ids):,} entries are features"
    action: QcAction = "done" if match_count else "flagged"
    qc_log.add("check", ["feature list"], action, reason, code="feature_list_matches")
