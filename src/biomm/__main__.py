from biomm.cli import main

main()
