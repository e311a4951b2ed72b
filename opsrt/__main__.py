from opsrt.cli import main

main()
