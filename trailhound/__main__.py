from trailhound.cli import main

main()
