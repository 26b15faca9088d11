from biomm.data.covariates.references import load_references
from biomm.inference.bundle import build_bundle
from biomm.inference.model_file import write_bundle
from biomm.methods.results import MethodResult
from biomm.preprocessing.cohorts import TrainingAdjustment, open_raw_cohort
from biomm.preprocessing.storage import read_plan
from biomm.utils.files import read_arrays, read_json
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    inputs = snakemake.input
    params = snakemake.params
    bundle = build_bundle(
        read_arrays(inputs.model),
        open_raw_cohort(inputs.store, inputs.pairing, inputs.features, inputs.covariates),
        TrainingAdjustment.read(inputs.adjustment),
        load_references(inputs.references),
        training_outcome=read_plan(inputs.plan).outcome,
        out_of_fold_predictions=MethodResult.read(
            inputs.scores
        ).diagnostics.out_of_fold_predictions,
        adjustment=params.adjustment,
        outcome=params.outcome,
        layers=params.layers,
        is_simulated=read_json(inputs.data)["simulated"],
    )
    write_bundle(snakemake.output[0], bundle)
