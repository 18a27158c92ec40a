from irtfish.cli import main

main()
