import pytest
import yaml
from helpers import (
    ROOT,
    SNAKEMAKE,
    read_result,
    run_command,
)
from server import serve_directory

from benchmarks.twin import write_twin

pytestmark = pytest.mark.slow
CHANCE = (0.38, 0.62)


@pytest.mark.parametrize(
    ("name", "expected", "flagged"),
    [
        ("breast", {"biomm": (0.92, 1)}, []),
        ("brain", {"biomm": CHANCE}, ["slide"]),
        # Adjusted alike, scikit-learn's forest reaches 0.69 to 0.74 and its ridge nothing.
        ("arthritis", {"biomm": (0.65, 0.78), "stacked": CHANCE}, ["slide"]),
    ],
)
def test_real_studies_run_as_written(data, tmp_path, name, expected, flagged):
    (tmp_path / "shared").symlink_to(data.parent)
    (directory := tmp_path / "project").mkdir()
    output = run_command([*SNAKEMAKE, "--configfile", f"../shared/configs/{name}.yaml"], directory)
    assert ("Is that better than chance? Yes." in output) == (name == "breast")
    metrics = read_result(directory, "metrics", name).set_index("method")
    metrics = metrics.drop(["covariates", "combined"], errors="ignore")
    assert metrics["significant"].any() == (name == "breast")
    if name == "arthritis":
        assert metrics.loc["biomm", "reason"] == "batch"
    aucs = metrics["balanced_auc"]
    assert set(aucs.index) == set(expected)
    for method, bounds in expected.items():
        assert aucs[[method]].between(*bounds).all(), aucs
    assert (
        list(read_result(directory, "batches", name).query("flagged == True")["batch"]) == flagged
    )


def test_the_papers_config_runs_against_a_faulty_server(data, tmp_path):
    settings = write_twin(tmp_path / "site", every=150) | {
        "stage1": {"bootstraps": 3, "trees": 5, "categories_per_job": 1000}
    }
    betas = ["GSE80417_normalizedBetas.csv.gz", "GSE84727_normalisedBetas.csv.gz"]
    faults = {
        betas[0]: ["503", "cut"],
        betas[1]: ["redirect", "cut", "ignore range"],
        "Illig_data.RData": ["page"],
    }
    with serve_directory(tmp_path / "site") as server:
        (tmp_path / "twin.yaml").write_text(yaml.safe_dump(settings | {"mirror": server.url}))
        configs = ["--configfile", ROOT / "config/paper.yaml", "twin.yaml"]
        assert (
            run_command([*SNAKEMAKE, "check_sources", *configs], tmp_path).count(f": {server.url}/")
            == 9
        )
        server.requests.clear()
        server.faults = faults
        output = run_command([*SNAKEMAKE, *configs], tmp_path)
    assert {name for name, _ in server.requests[-5:]} == set(betas)
    assert "paper (simulated data)" in output
    assert read_result(tmp_path, "table1", "paper")[
        ["controls", "cases", "male", "female"]
    ].to_numpy().tolist() == [[322, 353, 396, 279], [433, 414, 602, 245]]
    assert read_result(tmp_path, "table2", "paper").dropna()["published_biomm_error"].tolist() == [
        0.391,
        0.432,
        0.482,
        0.509,
        0.502,
    ]
    assert read_result(tmp_path, "metrics", "paper").query("method == 'covariates'")[
        "auc"
    ].item() == pytest.approx(0.73, abs=0.05)
    assert set(read_result(tmp_path, "subsets", "paper")["column"]) == {"cloz", "age_known"}
    assert (
        read_result(tmp_path, "notes", "paper")["reason"].str.contains("Horvath's clock").sum()
        == 39 + 182
    )
