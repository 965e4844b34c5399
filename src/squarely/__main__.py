from squarely.cli import main

main()
