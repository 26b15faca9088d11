from biomm.data.categories import Categories
from biomm.data.cohort import open_cohort
from biomm.evaluation.cohort import list_members, read_cohorts
from biomm.interpretation.components import build_components_table
from biomm.interpretation.drivers import build_driver_tables
from biomm.interpretation.profiles import build_profile_tables
from biomm.interpretation.stability import build_stability_table
from biomm.io.frames import read_frame, write_tables
from biomm.io.genes import read_feature_lists
from biomm.io.store import Store
from biomm.methods.results import read_results
from biomm.preprocessing.storage import read_splits
from biomm.utils.files import read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    files = snakemake.input
    params = snakemake.params
    results = read_results(files.scores)
    cohorts = read_cohorts(files, params.cohort_names)
    raw_cohorts = list(map(open_cohort, files.stores, files.pairings, strict=True))
    adjusted_stores = list(map(Store, files.adjusted))
    split_data = read_splits(files)[0]
    categories = Categories.read(files.categories)
    flagged_features = read_feature_lists(files.flagged)
    training = split_data.training
    features = read_frame(files.feature_table).join(read_frame(files.positions), on="feature")
    tables = {
        "stability": build_stability_table(
            training,
            categories,
            read_frame(files.names)["name"],
            features,
            results[params.primary].diagnostics.ranking_scores,
            params.seed,
        ),
        "components": build_components_table(raw_cohorts, adjusted_stores, list_members(cohorts)),
        **build_driver_tables(
            results, categories, read_frame(files.pairs), training, features, flagged_features
        ),
        **build_profile_tables(
            results[params.primary], categories, split_data, cohorts, params.seed
        ),
    }
    write_tables(snakemake.output, tables, simulated=read_json(files.data)["simulated"])
