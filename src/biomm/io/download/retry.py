"""Schedule the attempts at a source's URLs: back off, honor Retry-After, and fail over."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from biomm.io.download.config import RetryPolicy
from biomm.io.download.errors import (
    CannotResumeError,
    CorruptContentError,
    DownloadError,
    ForbiddenError,
    TransientError,
)
from biomm.io.download.transfer import Transfer
from biomm.utils.logging import logger

MAX_BACKOFF_SECONDS = 120
MAX_RETRY_AFTER_SECONDS = 900
FAILURES_BEFORE_FAILOVER = 3
MAX_CORRUPT_ATTEMPTS = 3
# An S3 bucket answers 403 for a file that it lacks, and a mirror may lack most files.
MAX_FORBIDDEN_MIRROR_ATTEMPTS = 5


class Clock(Protocol):
    """The part of the module `time` that scheduling uses."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


@dataclass(eq=False)
class Route:
    """The retry state of one URL."""

    transfer: Transfer
    max_byte_count: int  # the furthest that its partial file has reached
    backoff_seconds: float
    failure_count: int = 0  # consecutive attempts without progress
    corrupt_count: int = 0
    ready_time: float = -math.inf
    can_resume: bool = True

    @property
    def host(self) -> str:
        return urlsplit(self.transfer.url).netloc

    def is_behind(self, routes: Iterable[Route]) -> bool:
        """Return whether one of `routes` has a longer partial file of the same content."""
        transfer = self.transfer
        return any(
            route.transfer.entry in transfer.alternative_entries
            and route.transfer.entry.count_partial_bytes() > transfer.entry.count_partial_bytes()
            for route in routes
        )


class RetryScheduler:
    """Runs the transfers of one source. `errors` holds each URL's last error."""

    def __init__(self, policy: RetryPolicy, clock: Clock) -> None:
        self.policy = policy
        self.clock = clock
        self.errors: dict[str, DownloadError] = {}
        self.host_ready_times: dict[str, float] = {}

    def run_transfers(self, transfers: Iterable[Transfer]) -> Path | None:
        """Return the file of the first transfer to succeed, or None once all are exhausted."""
        routes = [
            Route(transfer, transfer.entry.count_partial_bytes(), self.policy.first_wait)
            for transfer in transfers
        ]
        route = None
        while routes:
            route = self._select_route(routes, route)
            if (delay := self._get_ready_time(route) - self.clock.monotonic()) > 0:
                logger.warning("%s: retrying in %.0f s", route.transfer.source.file, delay)
                self.clock.sleep(delay)
            try:
                return route.transfer.attempt_download(allow_restart=not route.is_behind(routes))
            except CannotResumeError:
                route.can_resume = False
            except DownloadError as error:
                logger.warning("%s: %s", route.transfer.url, error)
                self.errors[route.transfer.url] = error
                if isinstance(error, TransientError):
                    self._record_failure(route, error)
                if not self._should_retry(route, error):
                    routes.remove(route)
        return None

    def _get_ready_time(self, route: Route) -> float:
        return max(route.ready_time, self.host_ready_times.get(route.host, -math.inf))

    def _select_route(self, routes: list[Route], current: Route | None) -> Route:
        # A route that would start from byte 0 waits until those with more bytes are exhausted.
        candidates = [route for route in routes if route.can_resume or not route.is_behind(routes)]
        if current and current in candidates and current.failure_count < FAILURES_BEFORE_FAILOVER:
            delay = self._get_ready_time(current) - self.clock.monotonic()
            if delay <= MAX_BACKOFF_SECONDS:
                return current
        return min(candidates, key=self._get_ready_time)

    def _record_failure(self, route: Route, error: TransientError) -> None:
        byte_count = route.transfer.entry.count_partial_bytes()
        if byte_count > route.max_byte_count:
            route.max_byte_count = byte_count
            route.failure_count = 0
        else:
            route.failure_count += 1
        if isinstance(error, CorruptContentError):
            route.corrupt_count += 1
        backoff = 2 * route.backoff_seconds if route.failure_count > 1 else self.policy.first_wait
        route.backoff_seconds = min(backoff, MAX_BACKOFF_SECONDS)
        now = self.clock.monotonic()
        route.ready_time = now + route.backoff_seconds
        if error.retry_after:
            self.host_ready_times[route.host] = now + min(
                error.retry_after, MAX_RETRY_AFTER_SECONDS
            )

    def _should_retry(self, route: Route, error: DownloadError) -> bool:
        if not isinstance(error, TransientError) or route.corrupt_count >= MAX_CORRUPT_ATTEMPTS:
            return False
        max_attempts = self.policy.attempts
        source = route.transfer.source
        is_mirror = route.transfer.url not in (*source.urls, *source.record_urls)
        if isinstance(error, ForbiddenError) and is_mirror and not route.max_byte_count:
            max_attempts = min(max_attempts, MAX_FORBIDDEN_MIRROR_ATTEMPTS)
        return route.failure_count < max_attempts
