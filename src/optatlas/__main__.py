from optatlas.cli import main

main()
