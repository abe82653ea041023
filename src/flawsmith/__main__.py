from flawsmith.cli.main import main

main()
