import pytest

from biomm.io import encoding


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", range(4))
def test_open_text_larger_than_encoding_sample(tmp_path, monkeypatch, codec, padding):
    monkeypatch.setattr(encoding, "ENCODING_SAMPLE_BYTES", 200)
    expected = "sample" + " " * padding + ",name\n" + "subject,Zoë\n" * 50
    (tmp_path / "table.csv").write_text(expected, codec)
    with encoding.open_text(tmp_path / "table.csv") as stream:
        assert stream.read() == expected


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_open_text_late_accent(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(encoding, "ENCODING_SAMPLE_BYTES", 200)
    expected = "subject,name\n" * 50 + "subject,Zoë\n"
    (tmp_path / "table.csv").write_text(expected, codec)
    with encoding.open_text(tmp_path / "table.csv") as stream:
        assert stream.read() == expected


@pytest.mark.parametrize("line_count", [0, 1_500_000])
@pytest.mark.parametrize(
    ("text", "codec"), [("\N{MINUS SIGN}2.5", "utf-8"), ("5 µm", "utf-8"), ("é,1", "cp1252")]
)
def test_decode_bytes_single_symbol_among_numbers(text, codec, line_count):
    expected = "cg1,0.5\n" * line_count + text
    is_equal = str(encoding.decode_bytes(expected.encode(codec), "matrix")) == expected
    assert is_equal
