from biomm.data.annotation import Annotation
from biomm.data.mapping import build_category_mapping
from biomm.io.frames import read_frame, write_frame, write_result
from biomm.utils.files import read_json, write_arrays, write_text
from biomm.utils.logging import configure_job_logging

with configure_job_logging(snakemake.log[0]):
    inputs = snakemake.input
    outputs = snakemake.output
    layers = read_json(inputs.features)["layers"]
    annotations = {
        layer: Annotation(*map(read_frame, paths))
        for layer, *paths in zip(layers, inputs.members, inputs.links, inputs.symbols, strict=True)
    }
    mapping = build_category_mapping(annotations, layers, snakemake.params.annotations)
    mapping.categories.write(outputs.categories)
    write_text(outputs.category_count, str(len(mapping.names)))
    write_frame(outputs.names, mapping.names)
    write_frame(outputs.features, mapping.features)
    write_arrays(outputs.genes, genes=mapping.gene_codes)
    write_frame(outputs.pairs, mapping.pairs[["category", "feature", "symbol"]])
    write_result(outputs.table, mapping.pairs[["category", "feature", "gene", "symbol"]])
