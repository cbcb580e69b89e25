"""`python -m hman_control` is the `hman` command."""

from hman_control.cli.main import main

main()
