import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from biomm.cli import main
from biomm.data.arrays import SKETCH_STRIDE, detect_array, read_sketches
from biomm.study.draft import CohortFiles, DraftOptions, draft_config
from biomm.utils.errors import InputError

SAMPLES = [f"s{index}" for index in range(20)]
SKETCHES = read_sketches()
EPIC_V2 = SKETCHES["epic_v2"][::300]
ONLY_450K = np.setdiff1d(SKETCHES["450k"], SKETCHES["epic_v2"])[::100]
OTHER = np.setdiff1d(np.arange(150), np.concatenate(list(SKETCHES.values())))


def format_probes(*sketches, suffix=""):
    return [f"cg{SKETCH_STRIDE * number:08d}{suffix}" for number in np.concatenate(sketches)]


def draft(directory, monkeypatch, features=("A", "B"), columns=None, **options):
    monkeypatch.chdir(directory)
    pd.DataFrame(0.5, features, SAMPLES).to_csv("matrix.csv")
    table = pd.DataFrame({"sample": SAMPLES, "label": [0, 1] * 10, **(columns or {})})
    table.to_csv("samples.csv", index=False)
    training = [CohortFiles("matrix.csv", "samples.csv")]
    return yaml.safe_load(draft_config(DraftOptions(training, **options)).text)


@pytest.mark.parametrize(
    ("features", "manifest", "build"),
    [
        (format_probes(SKETCHES["450k"][::200]), "450k", "hg19"),
        (format_probes(EPIC_V2, ONLY_450K, OTHER), "epic", "hg19"),
        (format_probes(EPIC_V2), "epic_v2", "hg38"),
        (format_probes(EPIC_V2, suffix="_TC21"), "epic_v2", "hg38"),
        (format_probes(EPIC_V2, OTHER, suffix="_BC11"), "msa", "hg38"),
        ([*format_probes(EPIC_V2), "cg163731063"], "msa", "hg38"),
    ],
)
def test_draft_config_selects_the_array_by_ids(tmp_path, monkeypatch, features, manifest, build):
    annotation = draft(tmp_path, monkeypatch, features)["annotation"]
    assert annotation["positions"] == f"source:manifest_{manifest}"
    assert annotation["genes"] == f"source:txdb_{build}"


def test_detect_array_on_real_probes(data):
    path = data / "benchmark/kidney_grade/tcga/matrix.tsv.gz"  # the 27K, mostly within the 450K
    assert detect_array(pd.read_table(path, usecols=[0]).iloc[:, 0].tolist()) == "450k"


def test_draft_config_follows_the_build_of_a_given_file(tmp_path, monkeypatch):
    (tmp_path / "sites.csv").write_text("probe,chr,pos_hg38\nA,1,5\n")
    (tmp_path / "genes.hg19.csv").write_text("symbol,chr,start,end\nA,1,5,9\n")
    config = draft(tmp_path, monkeypatch, positions="sites.csv")
    assert config["annotation"]["genes"] == "source:txdb_hg38"
    config = draft(tmp_path, monkeypatch, format_probes(EPIC_V2), genes="genes.hg19.csv")
    assert config["annotation"]["positions"] == "source:manifest_epic_v2_hg19"


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Subject ID": np.arange(20) // 2}, "Subject ID"),
        ({"donor": np.arange(20) // 2, "twin_pair": np.arange(20) // 4}, "twin_pair"),
        ({"family": np.arange(20), "patient_no": np.arange(20).clip(1)}, "patient_no"),
        ({"participant": np.arange(20)}, None),
        ({"patient": ["yes", "no"] * 10, "patient_age": np.arange(20) // 2}, None),
        ({"family_history": np.arange(20) // 2}, None),
    ],
)
def test_draft_config_groups_repeated_subjects(tmp_path, monkeypatch, columns, expected):
    assert draft(tmp_path, monkeypatch, columns=columns)["group"] == expected


def test_draft_config_keeps_column_names_as_text(tmp_path, monkeypatch):
    names = ("smoker {ever}", "dose: {0} #1", "größe \N{GRINNING FACE}")
    config = draft(tmp_path, monkeypatch, columns=dict.fromkeys(names, 1), covariates=names)
    assert config["adjust"]["covariates"] == list(names)


def test_draft_config_refuses_the_time_as_a_covariate(tmp_path, monkeypatch):
    columns = {"time": range(1, 21), "event": [0, 1] * 10}
    with pytest.raises(InputError, match="--covariate 'time' is part of the outcome"):
        draft(tmp_path, monkeypatch, columns=columns, outcome="event", covariates=("time",))


def test_init_pools_cohorts_and_suggests_no_endpoint_as_a_covariate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["init", "--outcome", "OS.time"]
    for name, event_column in [("a", "OS"), ("b", "os")]:
        samples = [name + sample for sample in SAMPLES]
        pd.DataFrame(0.5, ["A", "B"], samples).to_csv(f"{name}.csv")
        columns = dict.fromkeys([event_column, "PFI"], [0, 1] * 10)
        columns |= dict.fromkeys(["OS.time", "PFI.time", "age", "patient"], range(1, 21))
        pd.DataFrame(columns, samples).to_csv(f"{name}.txt", index_label="sample")
        arguments += ["--matrix", f"{name}.csv", "--samples", f"{name}.txt"]
    result = CliRunner().invoke(main, arguments)
    assert "the time 'OS.time' to the event, which is where 'OS' is '1'" in result.output
    text = (tmp_path / "study.yaml").read_text()
    assert text.startswith('# The sample table\'s other columns: ["sample", "age", "patient"]')
    config = yaml.safe_load(text)
    assert (config["train"], config["group"]) == (["train1", "train2"], None)
    assert config["cohorts"]["train2"] == {"matrix": "b.csv", "samples": "b.txt"}
    assert "got 2 and 1" in CliRunner().invoke(main, arguments[:-2]).output
