from biomm.simulation.config import SimulationConfig
from biomm.simulation.demo import write_demo
from biomm.simulation.names import list_simulated_files


def test_write_demo_writes_listed_files(tmp_path):
    config = SimulationConfig(series={"GSE1": 20, "GSE2": 25}, sites=1000, sets=10, planted=2)
    write_demo(tmp_path, config)
    assert {path.name for path in tmp_path.iterdir()} == set(list_simulated_files(config))
    assert (tmp_path / "toy_sets.gmt").read_text().count("(planted)") == 2
