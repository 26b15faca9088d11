from biomm.data.categories import Categories
from biomm.data.layers import list_features
from biomm.evaluation.cohort import read_cohorts
from biomm.io.frames import read_frame
from biomm.preprocessing.storage import read_splits
from biomm.study.check import describe_study
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    config = snakemake.params.config
    cohorts = read_cohorts(files, snakemake.params.cohort_names)
    description = describe_study(
        config,
        cohorts,
        read_splits(files) if config.has_training else [],
        Categories.read(files.categories),
        len(list_features(read_json(files.features)["layers"])),
        read_frame(files.coverage).to_dict("records") if files.coverage else [],
    )
    print(description)
