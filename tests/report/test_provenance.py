import hashlib

import yaml

from biomm import __version__
from biomm.report.provenance import build_timing_table, write_provenance
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging


def test_write_provenance(tmp_path):
    input_path = tmp_path / "matrix.tsv"
    input_path.write_bytes(b"abc")
    config = {"name": "study", "seed": 3}
    config_path = tmp_path / "config.yaml"
    provenance_path = tmp_path / "provenance.json"
    write_provenance(config_path, provenance_path, config, {str(input_path): None}, simulated=True)
    provenance = read_json(provenance_path)
    assert provenance["versions"]["biomm"] == __version__
    assert provenance["inputs"] == [
        {"file": str(input_path), "bytes": 3, "sha256": hashlib.sha256(b"abc").hexdigest()}
    ]
    assert yaml.safe_load(config_path.read_text()) == config
    assert "# The data are simulated." in config_path.read_text()


def test_build_timing_table_counts_jobs_by_step(tmp_path):
    assert build_timing_table(tmp_path).empty
    (tmp_path / "stage1").mkdir()
    for name in ("evaluate.log", "stage1/1-8.log", "stage1/9-16.log"):
        with configure_job_logging(tmp_path / name):
            pass
    job_counts = build_timing_table(tmp_path).set_index("step")["jobs"]
    assert job_counts.to_dict() == {"evaluate": 1, "stage1": 2}
