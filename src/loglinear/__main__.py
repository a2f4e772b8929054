from loglinear.cli import main

main()
