import gzip
import hashlib
import json
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import require
from server import Response, serve_directory

from biomm.io.download.catalogue import Source
from biomm.io.download.config import RetryPolicy
from biomm.io.download.fetch import fetch_source, get_source_url, link_download
from biomm.io.geo import read_geo_samples
from biomm.utils.errors import InputError

NAME = "betas.csv.gz"
PAYLOAD = np.random.default_rng(0).bytes(200_000)
OTHER_PAYLOAD = np.random.default_rng(1).bytes(200_000)
CONTENT = gzip.compress(PAYLOAD, mtime=0)
SHA256 = hashlib.sha256(CONTENT).hexdigest()
CUT_BYTE_COUNT = len(CONTENT) // 5
THREE_ATTEMPTS = RetryPolicy(attempts=3, timeout=5)
OUTAGE = ["503"] * 100
CAPTCHA_PAGE = b"<!doctype html><html>" + b" " * 5000 + b'<div class="g-recaptcha"></div></html>'
RECORDS = b"^SAMPLE = GSM1\n!Sample_title = blood 1\n!Sample_characteristics_ch1 = age: 40\n"


class FakeClock:
    def __init__(self):
        self.delays = []

    def monotonic(self):
        return sum(self.delays)

    def sleep(self, seconds):
        self.delays.append(seconds)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "resources"


def serve_content(directory):
    directory.mkdir()
    (directory / NAME).write_bytes(CONTENT)
    return serve_directory(directory)


@pytest.fixture
def primary(tmp_path):
    with serve_content(tmp_path / "primary") as server:
        yield server


@pytest.fixture
def fallback(tmp_path):
    with serve_content(tmp_path / "fallback") as server:
        yield server


@pytest.fixture
def fetch_file(cache_directory, clock):
    """Fetch the file `name` from `servers`, in their order."""

    def fetch_from_servers(*servers, name=NAME, mirror=None, policy=THREE_ATTEMPTS, **fields):
        fields.setdefault("urls", tuple(f"{server.url}/{name}" for server in servers))
        return fetch_source(Source(name, **fields), cache_directory, mirror, policy, clock)

    return fetch_from_servers


def list_ranges(server):
    return [byte_range for _, byte_range in server.requests]


def list_cache_files(cache_directory):
    paths = cache_directory.glob("*/*")
    return sorted(path.name for path in paths if path.suffix != ".lock")


def build_retry_response(retry_after):
    return Response(503, headers=(("Retry-After", retry_after),))


@pytest.mark.parametrize("sha256", [None, SHA256], ids=["no checksum", "checksum"])
@pytest.mark.parametrize(
    "faults",
    [
        [],
        ["503", "429"],
        ["403"],
        ["redirect"],
        ["page"],
        ["cut", "ignore range"],
        ["cut"] * 4,
        ["cut, no validator"] * 4,
        ["cut", "page", "cut"],
        ["cut", "416"],
        ["cut", "206"],
        ["encode"],
        ["declare encoding"],
    ],
    ids=str,
)
def test_fetch_source_recovers_from_faults(fetch_file, primary, cache_directory, faults, sha256):
    primary.faults[NAME] = list(faults)
    assert fetch_file(primary, sha256=sha256).read_bytes() == CONTENT
    assert list_cache_files(cache_directory) == [NAME, f"{NAME}.json"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("503", "HTTP 503"),
        ("404", "HTTP 404"),
        ("403", "HTTP 403"),
        ("page", "web page"),
        ("cut, ignore range", "Incomplete"),
    ],
)
def test_fetch_source_reports_last_error(fetch_file, primary, cache_directory, fault, message):
    primary.faults[NAME] = [fault] * 50
    with pytest.raises(InputError, match=message):
        fetch_file(primary)
    assert len(primary.requests) <= 4
    assert NAME not in list_cache_files(cache_directory)


@pytest.mark.parametrize(
    ("content", "sha256", "message"),
    [
        (CONTENT, "0" * 64, "SHA-256"),
        (CONTENT[:-20], None, "truncated or corrupt"),
        (b"Not found", None, "not a gzip"),
        (b"", None, "empty"),
    ],
    ids=["checksum", "truncated", "text", "empty"],
)
def test_fetch_source_rejects_invalid_content(
    fetch_file, primary, cache_directory, content, sha256, message
):
    (primary.directory / NAME).write_bytes(content)
    with pytest.raises(InputError, match=message):
        fetch_file(primary, sha256=sha256)
    assert not list_cache_files(cache_directory)
    # A mirror directory may hold a file that a browser has decompressed.
    if message != "not a gzip":
        with pytest.raises(InputError, match=message):
            fetch_file(primary, sha256=sha256, mirror=str(primary.directory))


def test_fetch_source_limits_repeated_downloads_of_corrupt_file(fetch_file, primary):
    with pytest.raises(InputError, match="SHA-256"):
        fetch_file(primary, sha256="0" * 64, policy=RetryPolicy())
    assert len(primary.requests) == 3


@pytest.mark.parametrize("content", [CONTENT, gzip.compress(b"new" * 100_000, 0)], ids=range(2))
def test_fetch_source_resumes_in_later_run_unless_changed(fetch_file, primary, content):
    primary.faults[NAME] = ["cut", *["503"] * 3]
    with pytest.raises(InputError, match=f"resume the download at byte {CUT_BYTE_COUNT:,}"):
        fetch_file(primary)
    (primary.directory / NAME).write_bytes(content)
    primary.requests.clear()
    assert fetch_file(primary).read_bytes() == content
    restarts = [] if content == CONTENT else [None]
    assert list_ranges(primary) == [f"bytes={CUT_BYTE_COUNT}-", *restarts]


@pytest.mark.parametrize("status", ["403", "503"])
def test_fetch_source_resumes_after_long_outage(fetch_file, primary, clock, status):
    primary.faults[NAME] = ["cut", *[status] * 14]
    assert fetch_file(primary, policy=RetryPolicy()).read_bytes() == CONTENT
    assert clock.delays == [2, 2, 4, 8, 16, 32, 64, *[120] * 8]
    assert set(list_ranges(primary)[1:]) == {f"bytes={CUT_BYTE_COUNT}-"}


@pytest.mark.parametrize(
    "fault",
    ["cut, ignore range", "page", Response(200, b"Too many users"), Response(200)],
    ids=["restart", "page", "text", "empty"],
)
def test_fetch_source_keeps_partial_file_after_status_200(fetch_file, primary, fault):
    primary.faults[NAME] = ["cut", "cut", "cut", fault]
    assert fetch_file(primary).read_bytes() == CONTENT
    assert list_ranges(primary)[-1] == f"bytes={3 * CUT_BYTE_COUNT}-"


@pytest.mark.parametrize("status", ["403", "404", "503"])
def test_fetch_source_resumes_on_fallback(fetch_file, primary, fallback, cache_directory, status):
    primary.faults[NAME] = ["cut"] * 4 + [status] * 100
    assert fetch_file(primary, fallback, policy=RetryPolicy()).read_bytes() == CONTENT
    assert list_ranges(fallback) == [f"bytes={4 * CUT_BYTE_COUNT}-"]
    assert len(primary.requests) <= 7
    assert list_cache_files(cache_directory) == [NAME, f"{NAME}.json"]


def test_fetch_source_returns_to_primary_with_fallback_bytes(fetch_file, primary, fallback):
    primary.faults[NAME] = ["cut", *["503"] * 3]
    fallback.faults[NAME] = ["cut", *OUTAGE]
    assert fetch_file(primary, fallback, policy=RetryPolicy()).read_bytes() == CONTENT
    assert list_ranges(primary)[-1] == f"bytes={2 * CUT_BYTE_COUNT}-"


@pytest.mark.parametrize("outage_length", [10, 100])
def test_fetch_source_defers_fallback_that_cannot_resume(
    fetch_file, primary, fallback, cache_directory, outage_length
):
    primary.faults[NAME] = ["cut", *["503"] * outage_length]
    fallback.faults[NAME] = ["ignore range"] * 100
    path = fetch_file(primary, fallback, policy=RetryPolicy())
    assert path.read_bytes() == CONTENT
    expected_server = primary if outage_length < RetryPolicy().attempts else fallback
    metadata = json.loads(path.with_name(f"{NAME}.json").read_text())
    assert metadata["url"] == f"{expected_server.url}/{NAME}"
    assert list_cache_files(cache_directory) == [NAME, f"{NAME}.json"]


def compress_in_members(*payloads):
    return b"".join(gzip.compress(payload, 0, mtime=0) for payload in payloads)


@pytest.mark.parametrize("has_checksum", [False, True])
@pytest.mark.parametrize("is_same_url", [False, True])
@pytest.mark.parametrize(
    ("name", "old_content", "new_content"),
    [
        (NAME, CONTENT, gzip.compress(OTHER_PAYLOAD[:150_000])),
        (NAME, compress_in_members(PAYLOAD), compress_in_members(OTHER_PAYLOAD)),
        # Every member's CRC would hold in a splice of these two.
        (NAME, compress_in_members(b"old", PAYLOAD), compress_in_members(b"new", PAYLOAD)),
        ("betas.csv", PAYLOAD, OTHER_PAYLOAD),
    ],
    ids=["other length", "same length", "other first member", "uncompressed"],
)
def test_fetch_source_never_splices_different_content(
    fetch_file, primary, fallback, name, old_content, new_content, is_same_url, has_checksum
):
    sha256 = hashlib.sha256(new_content).hexdigest() if has_checksum else None
    (primary.directory / name).write_bytes(old_content)
    primary.faults[name] = ["cut, no validator", "404"]
    with pytest.raises(InputError):
        fetch_file(primary, name=name, sha256=sha256)
    server = primary if is_same_url else fallback
    (server.directory / name).write_bytes(new_content)
    primary.faults[name] = ["no validator"] * 9 if is_same_url else ["404"]
    assert fetch_file(primary, fallback, name=name, sha256=sha256).read_bytes() == new_content


@pytest.mark.parametrize("has_checksum", [False, True])
def test_fetch_source_resumes_uncompressed_file_on_fallback_only_with_checksum(
    fetch_file, primary, fallback, has_checksum
):
    for server in (primary, fallback):
        (server.directory / "betas.csv").write_bytes(PAYLOAD)
    primary.faults["betas.csv"] = ["cut", "404"]
    sha256 = hashlib.sha256(PAYLOAD).hexdigest() if has_checksum else None
    assert fetch_file(primary, fallback, name="betas.csv", sha256=sha256).read_bytes() == PAYLOAD
    assert list_ranges(fallback)[-1] == ("bytes=40000-" if has_checksum else None)


@pytest.mark.parametrize(("retry_after", "expected"), [("300", 300), ("86400", 900), ("1", 2)])
def test_fetch_source_honors_retry_after(fetch_file, primary, clock, retry_after, expected):
    primary.faults[NAME] = [build_retry_response(retry_after)]
    assert fetch_file(primary).read_bytes() == CONTENT
    assert clock.delays == [expected]


def test_fetch_source_applies_retry_after_to_whole_host(fetch_file, primary, fallback, clock):
    primary.faults[NAME] = [build_retry_response("300")]
    fetch_file(
        urls=tuple(f"{url}/{NAME}" for url in (primary.url, f"{primary.url}/b", fallback.url))
    )
    assert len(primary.requests) == 1
    assert not clock.delays


@pytest.mark.parametrize(
    "response",
    [
        Response(200, CAPTCHA_PAGE),
        Response(200, gzip.compress(CAPTCHA_PAGE), (("Content-Encoding", "gzip"),)),
        Response(429, CAPTCHA_PAGE),
        Response(403, headers=(("cf-mitigated", "challenge"),)),
    ],
    ids=["200", "encoded", "429", "header"],
)
def test_fetch_source_reports_bot_check_without_retry(fetch_file, primary, clock, response):
    primary.faults[NAME] = [response]
    with pytest.raises(InputError, match="bot check"):
        fetch_file(primary)
    assert not clock.delays


def test_fetch_source_reports_certificate_error_without_retry(fetch_file, primary, clock, tmp_path):
    require(shutil.which("openssl"), "openssl")
    pem_path = tmp_path / "self_signed.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1"
    command = ["openssl", *options.split(), "-keyout", pem_path, "-out", pem_path]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem_path)
    with serve_directory(primary.directory, ssl_context=context) as untrusted:
        with pytest.raises(InputError, match=r"certificate verification failed \(self.signed"):
            fetch_file(untrusted)
        assert fetch_file(untrusted, primary).read_bytes() == CONTENT
    assert not clock.delays


def test_fetch_source_caches_fallback_after_refused_connection(fetch_file, primary):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        refused_url = f"http://127.0.0.1:{closed_socket.getsockname()[1]}/{NAME}"
        urls = (refused_url, f"{primary.url}/{NAME}")
        assert fetch_file(urls=urls) == fetch_file(urls=urls)
    assert len(primary.requests) == 1


def test_fetch_source_downloads_once_for_concurrent_callers(fetch_file, primary):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(fetch_file, [primary] * 4))) == 1
    assert len(primary.requests) == 1


def test_fetch_source_keeps_mirror_file_separate(fetch_file, primary, fallback):
    (fallback.directory / NAME).write_bytes(gzip.compress(b"simulated"))
    fallback.faults[NAME] = ["403", *["503"] * 9]
    path = fetch_file(primary, mirror=fallback.url, policy=RetryPolicy())
    assert gzip.decompress(path.read_bytes()) == b"simulated"
    assert not primary.requests
    assert fetch_file(primary).read_bytes() == CONTENT


def test_fetch_source_limits_attempts_at_forbidden_mirror(fetch_file, primary, fallback):
    fallback.faults[NAME] = ["403"] * 100
    assert fetch_file(primary, mirror=fallback.url, policy=RetryPolicy()).read_bytes() == CONTENT
    assert len(fallback.requests) == 5


@pytest.mark.parametrize("uses_directory", [False, True])
def test_fetch_source_leaves_no_partial_file_of_former_mirror(
    fetch_file, primary, fallback, cache_directory, uses_directory
):
    primary.faults[NAME] = ["404"]
    fallback.faults[NAME] = ["cut", "404"]
    with pytest.raises(InputError):
        fetch_file(primary, mirror=fallback.url)
    mirror = str(primary.directory) if uses_directory else None
    assert fetch_file(primary, mirror=mirror).read_bytes() == CONTENT
    assert set(list_cache_files(cache_directory)) <= {NAME, f"{NAME}.json"}


def test_fetch_source_keeps_partial_file_of_other_source(fetch_file, primary, fallback):
    primary.faults[NAME] = ["cut", "404"]
    with pytest.raises(InputError):
        fetch_file(primary)
    fetch_file(fallback)
    fetch_file(primary)
    assert list_ranges(primary)[-1] == f"bytes={CUT_BYTE_COUNT}-"


def write_version_0_1_files(cache_directory, url, suffix, content, json_suffix, metadata):
    directory = cache_directory / f"127.0.0.1-{hashlib.sha256(url.encode()).hexdigest()[:8]}"
    directory.mkdir(parents=True)
    (directory / f"{NAME}{suffix}").write_bytes(content)
    (directory / f"{NAME}{json_suffix}").write_text(json.dumps({"format": 1} | metadata))


@pytest.mark.parametrize("is_complete", [False, True])
def test_fetch_source_reads_version_0_1_cache(
    fetch_file, primary, fallback, cache_directory, is_complete
):
    state = {"length": len(CONTENT), "version": f'"{SHA256}"', "encoded": False}
    url = f"{primary.url}/{NAME}"
    write_version_0_1_files(cache_directory, url, ".part", CONTENT[:999], ".resume", state)
    if is_complete:
        url = f"{fallback.url}/{NAME}"
        metadata = {"url": url, "sha256": SHA256, "bytes": len(CONTENT)}
        write_version_0_1_files(cache_directory, url, "", CONTENT, ".json", metadata)
    assert fetch_file(primary, fallback).read_bytes() == CONTENT
    assert list_ranges(primary) == ([] if is_complete else ["bytes=999-"])
    assert not fallback.requests
    assert list_cache_files(cache_directory) == [NAME, f"{NAME}.json"]


def test_fetch_source_replaces_data_table_only_if_absent(fetch_file, primary, fallback):
    (fallback.directory / "records").write_bytes(RECORDS)
    record_urls = (f"{fallback.url}/records",)
    primary.faults[NAME] = list(OUTAGE)
    with pytest.raises(InputError, match="503"):
        fetch_file(primary, record_urls=record_urls)
    primary.faults[NAME] = ["404"]
    assert fetch_file(primary, record_urls=record_urls).read_bytes() == RECORDS
    assert fetch_file(primary, record_urls=record_urls).read_bytes() == RECORDS


def test_fetch_source_falls_back_to_family_file(fetch_file, primary, fallback):
    family = b"^DATABASE = GeoMiame\n^SERIES = GSE1\n^PLATFORM = GPL1\n" + RECORDS
    (fallback.directory / "GSE1_family.soft.gz").write_bytes(gzip.compress(family))
    record_urls = (f"{fallback.url}/records", f"{fallback.url}/GSE1_family.soft.gz")
    primary.faults[NAME] = ["403"] * 3
    fallback.faults["records"] = [Response(200, CAPTCHA_PAGE)]
    path = fetch_file(primary, record_urls=record_urls, needs_data_table=False)
    assert read_geo_samples(path)[["title", "age"]].to_numpy().tolist() == [["blood 1", "40"]]
    assert fetch_file(primary, record_urls=record_urls, needs_data_table=False) == path
    # A study that reads the data table does not get the cached records.
    assert fetch_file(primary, record_urls=record_urls).read_bytes() == CONTENT


def test_fetch_source_rejects_invalid_directories(fetch_file, primary, cache_directory):
    with pytest.raises(InputError, match="mirror must be a directory"):
        fetch_file(primary, mirror=str(cache_directory))
    cache_directory.write_text("a file")
    with pytest.raises(InputError, match="set `resources` to a writable directory"):
        fetch_file(primary)


def test_get_source_url(fetch_file, primary, tmp_path):
    link_path = tmp_path / "work" / NAME
    link_download(link_path, fetch_file(primary))
    assert get_source_url(link_path) == f"{primary.url}/{NAME}"
    link_download(link_path, fetch_file(primary, mirror=str(primary.directory)))
    assert link_path.read_bytes() == CONTENT
    assert get_source_url(link_path) is None
    assert get_source_url(primary.directory / NAME) is None
