import pytest

from biomm.data.config import CohortConfig
from biomm.data.sample_ids import match_samples
from biomm.data.samples import read_sample_table
from biomm.utils.errors import InputError

SAMPLE_SHEET = """[Header],,,
Investigator Name,A,Project,pilot
[Data],,,
Sample_Name,Sentrix_ID,Sentrix_Position,status
P1,2009,R01C01,case
P2,2009,R02C01,control
"""
SENTRIX_IDS = ["2009_R01C01", "2009_R02C01"]


def read_samples(tmp_path, content=SAMPLE_SHEET, **settings):
    (tmp_path / "samples").write_text(content)
    return read_sample_table(tmp_path / "samples", CohortConfig(**settings))


@pytest.mark.parametrize("ids", [SENTRIX_IDS, ["P1", "P2"]])
@pytest.mark.parametrize("template", ["id,{},{}\ncg1,1,2\n", "id,cg1\n{},1\n{},2\n"])
def test_read_sample_table_uses_ids_of_matrix(tmp_path, ids, template):
    (tmp_path / "matrix.csv").write_text(template.format(*ids))
    samples = read_samples(tmp_path, matrix=str(tmp_path / "matrix.csv"))
    assert samples["status"].to_dict() == dict(zip(ids, ["case", "control"], strict=True))


def test_read_sample_table_replicates_use_sentrix_ids(tmp_path):
    assert list(read_samples(tmp_path, SAMPLE_SHEET.replace("P2", "P1")).index) == SENTRIX_IDS


def test_match_samples_by_sentrix_columns(tmp_path):
    matches = match_samples(read_samples(tmp_path), ["X2009_R02C01", "X2009_R01C01"], "matrix")
    assert matches.to_dict() == {"P1": "X2009_R01C01", "P2": "X2009_R02C01"}


def test_match_samples_keeps_configured_column(tmp_path):
    samples = read_samples(tmp_path, sample_column="Sample_Name")
    with pytest.raises(InputError, match=r"no shared samples.*2009_R01C01.*'P1'"):
        match_samples(samples, SENTRIX_IDS, "matrix")


def test_match_samples_applies_pattern_to_matrix(tmp_path):
    samples = read_samples(tmp_path, sample_pattern=r"^run\d_(P\d)")
    matches = match_samples(samples, ["run1_P2_L1", "run2_P1_L2"], "matrix")
    assert matches.to_dict() == {"P1": "run2_P1_L2", "P2": "run1_P2_L1"}


def test_several_platforms_are_named(tmp_path):
    content = "".join(
        f"^SAMPLE = GSM{index}\n!Sample_title = P1\n!Sample_platform_id = GPL{index}\n"
        for index in (1, 2)
    )
    message = r"'GPL1', 'GPL2': select one with `platform`"
    with pytest.raises(InputError, match=f"duplicate sample ID.*{message}"):
        read_samples(tmp_path, content, sample_column="title")
    with pytest.raises(InputError, match=message):
        match_samples(read_samples(tmp_path, content), ["a"], "matrix")
