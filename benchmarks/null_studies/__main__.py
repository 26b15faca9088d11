from benchmarks.null_studies.cli import main

main()
