import pytest

from biomm.io.download.client import parse_retry_after

SERVER_DATE = "Sun, 06 Nov 1994 08:49:37 GMT"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("120", 120),
        ("Sun, 06 Nov 1994 08:54:37 GMT", 300),
        ("Sunday, 06-Nov-94 08:54:37 GMT", 300),
        ("Sun Nov  6 08:54:37 1994", 300),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("-5", 0),
        ("soon", 0),
        ("", 0),
    ],
)
def test_parse_retry_after(value, expected):
    assert parse_retry_after({"Retry-After": value, "Date": SERVER_DATE}) == expected


def test_parse_retry_after_without_server_date():
    assert parse_retry_after({"Retry-After": SERVER_DATE}) == 0
    assert parse_retry_after({"Retry-After": "Fri, 31 Dec 9999 23:59:59 GMT"}) > 10**9
