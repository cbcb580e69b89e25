"""`hman keys`: let other machines connect."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def keys(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to give to --keys.")],
    clients: Annotated[list[str], Argument(metavar="CLIENT...", help="A name for each client.")],
) -> None:
    """Make CURVE keys, which clients on other machines need."""
    from hman_control.service.keys import make_keys

    for file in make_keys(folder, clients):
        print(f"Move {file} to its client. Deleting {file.with_suffix('.public')} revokes it.")
    print(f"Then start with --keys {folder}")
