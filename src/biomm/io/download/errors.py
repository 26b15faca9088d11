"""The ways in which one attempt at a URL can fail. They determine whether it is retried."""

from biomm.utils.errors import InputError


class DownloadError(InputError):
    """A failure that retrying the same URL does not fix."""


class NotFoundError(DownloadError):
    """The server reports that the file does not exist."""


class TransientError(DownloadError):
    """A failure that a retry may fix, after at least `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ForbiddenError(TransientError):
    """HTTP 403, with which NCBI also limits the request rate."""


class CorruptContentError(TransientError):
    """A complete file failed verification."""


class CannotResumeError(DownloadError):
    """The URL can only start from byte 0, while another URL's partial file is further along."""
