from biomm.data.annotation import AnnotationFiles, read_annotation
from biomm.io.frames import write_frame
from biomm.utils.logging import configure_job_logging
from biomm.utils.qc_log import QcLog

with configure_job_logging(snakemake.log[0]):
    files = AnnotationFiles(*map(snakemake.input.get, AnnotationFiles._fields))
    qc_log = QcLog()
    annotation, positions = read_annotation(files, snakemake.params.annotation, qc_log)
    write_frame(snakemake.output.positions, positions)
    write_frame(snakemake.output.members, annotation.members)
    write_frame(snakemake.output.links, annotation.links)
    write_frame(snakemake.output.symbols, annotation.symbols)
    qc_log.write(snakemake.output.qc_log)
