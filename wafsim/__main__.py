from wafsim.cli.main import main

main()
