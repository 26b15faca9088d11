"""Send one HTTP request, and classify its failure."""

import re
import ssl
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import requests
import urllib3

from biomm.io.download.errors import DownloadError, ForbiddenError, NotFoundError, TransientError
from biomm.io.download.verify import GZIP_MAGIC, HEAD_BYTE_COUNT, WEB_PAGE_PATTERN
from biomm.utils.version import VERSION

HEADERS = {"Accept-Encoding": "identity", "User-Agent": f"biomm/{VERSION}"}
TRANSIENT_STATUSES = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_EARLY,
    HTTPStatus.TOO_MANY_REQUESTS,
)
CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError)
MAX_PAGE_BYTE_COUNT = 2**18
BOT_CHECK_PATTERN = re.compile(
    rb"captcha|checking your browser|<title>just a moment", re.IGNORECASE
)


def _parse_http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC)


def parse_retry_after(headers: Mapping[str, str]) -> float:
    """Return the Retry-After header in seconds, or 0 if it is absent, invalid or in the past."""
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    retry_date = _parse_http_date(value)
    if retry_date is None:
        return 0
    # The server's own date makes the delay independent of the local clock's offset.
    now = _parse_http_date(headers.get("Date", "")) or datetime.now(UTC)
    return max((retry_date - now).total_seconds(), 0)


def _decompress_prefix(prefix: bytes) -> bytes:
    """Return the first bytes of a body, decompressed if they are valid gzip."""
    if prefix.startswith(GZIP_MAGIC):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(prefix, MAX_PAGE_BYTE_COUNT)
    return prefix


def _reject_bot_check(response: requests.Response, head: bytes = b"") -> None:
    """Raise DownloadError if the body, of which `head` has been read, is a bot check."""
    body = head
    with suppress(*CONNECTION_ERRORS):
        body += response.raw.read(MAX_PAGE_BYTE_COUNT, decode_content=False)
    is_cloudflare_challenge = response.headers.get("Cf-Mitigated") == "challenge"
    if is_cloudflare_challenge or BOT_CHECK_PATTERN.search(_decompress_prefix(body)):
        raise DownloadError(
            f"the server sent a bot check (CAPTCHA) with HTTP {response.status_code}. "
            "Download the file in a browser."
        )


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if response.ok or status == HTTPStatus.RANGE_NOT_SATISFIABLE:
        return
    message = f"HTTP {status} {response.reason}"
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise NotFoundError(message)
    _reject_bot_check(response)
    if status == HTTPStatus.FORBIDDEN:
        raise ForbiddenError(message, parse_retry_after(response.headers))
    if status in TRANSIENT_STATUSES or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise TransientError(message, parse_retry_after(response.headers))
    raise DownloadError(message)


def _classify_connection_error(error: BaseException) -> DownloadError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return DownloadError(
                f"TLS certificate verification failed ({cause.verify_message}). If a proxy "
                "inspects HTTPS, set REQUESTS_CA_BUNDLE to its CA certificate file."
            )
        cause = cause.__cause__ or cause.__context__
    return TransientError(str(error))


@contextmanager
def open_response(url: str, timeout: float, byte_range: str = "") -> Iterator[requests.Response]:
    """Yield the streamed response to a GET. Any failure, also in reading, is a DownloadError.

    Status 416 is no failure, because its meaning depends on `byte_range`.
    """
    headers = HEADERS | {"Range": f"bytes={byte_range}"} if byte_range else HEADERS
    try:
        with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
            _check_status(response)
            yield response
    except CONNECTION_ERRORS as error:
        raise _classify_connection_error(error) from error
    except requests.RequestException as error:
        raise DownloadError(str(error)) from error


def read_head(response: requests.Response) -> bytes:
    """Return the first bytes of the body, undecoded. Raise an error if it is not data."""
    if response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
        raise TransientError(f"HTTP {response.status_code} {response.reason}")
    head = response.raw.read(HEAD_BYTE_COUNT, decode_content=False)
    if WEB_PAGE_PATTERN.match(_decompress_prefix(head)):
        _reject_bot_check(response, head)
        raise TransientError(
            "the server sent a web page, not data", parse_retry_after(response.headers)
        )
    return head
