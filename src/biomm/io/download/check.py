"""Check that sources are reachable, without downloading them."""

from collections.abc import Mapping
from pathlib import Path

from biomm.io.download.catalogue import Source
from biomm.io.download.client import open_response, read_head
from biomm.io.download.errors import DownloadError
from biomm.io.download.mirror import find_mirror_file, list_mirror_urls
from biomm.io.download.verify import HEAD_BYTE_COUNT
from biomm.utils.errors import InputError, format_examples
from biomm.utils.logging import logger


def _locate_source(source: Source, mirror: str | None, timeout: float) -> str:
    """Return the first path or URL that has data for `source`, or raise DownloadError."""
    mirror_file = find_mirror_file(source, mirror)
    if source.path:
        if not Path(source.path).expanduser().is_file():
            raise DownloadError(f"{source.path}: no such file")
        return source.path
    if mirror_file:
        return str(mirror_file)
    failures = []
    for url in [*list_mirror_urls(source, mirror), *source.urls, *source.record_urls]:
        try:
            with open_response(url, timeout, f"0-{HEAD_BYTE_COUNT - 1}") as response:
                read_head(response)
        except DownloadError as error:
            failures.append(f"{url}: {error}")
        else:
            return url
    raise DownloadError("; ".join(failures))


def check_sources(sources: Mapping[str, Source], mirror: str | None, timeout: float) -> None:
    """Log where each source is available, and raise InputError if any is not."""
    unavailable_names = []
    for name, source in sources.items():
        try:
            logger.warning("ok      %s: %s", name, _locate_source(source, mirror, timeout))
        except DownloadError as error:
            logger.warning("FAILED  %s: %s", name, error)
            unavailable_names.append(name)
    if unavailable_names:
        raise InputError(
            f"These sources are unavailable: {format_examples(unavailable_names, 30)}. "
            "See the config keys `sources` and `mirror`."
        )
