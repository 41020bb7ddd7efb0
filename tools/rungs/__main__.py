from rungs.cli import main

main()
