"""The config sections `sources` and `download`."""

from dataclasses import dataclass

from biomm.utils.config import ConfigSection, setting
from biomm.utils.errors import InputError, format_examples


@dataclass(frozen=True)
class SourceConfig(ConfigSection):
    urls: tuple[str, ...] = setting(
        "Tried in order. They replace the entry's URLs and its checksum.", ()
    )
    sha256: str | None = setting("The expected checksum.", None, pattern="^[0-9a-fA-F]{64}$")
    path: str | None = setting("A local file to use instead.", None, min_length=1)

    def __post_init__(self) -> None:
        if invalid := [url for url in self.urls if not url.startswith(("http://", "https://"))]:
            raise InputError(f"urls must be http or https, got {format_examples(invalid)}.")


@dataclass(frozen=True)
class RetryPolicy(ConfigSection):
    attempts: int = setting(
        "Consecutive attempts without progress, for each URL. The default spans 18 minutes.",
        15,
        ge=1,
    )
    first_wait: float = setting(
        "Seconds before the first retry. The delay doubles, up to two minutes.", 2, ge=0
    )
    timeout: float = setting("Seconds without data after which a connection is closed.", 60, gt=0)
