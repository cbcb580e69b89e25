"""Planning a client's protocol, in a worker, with no file from outside the data folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from hman_control.files.reading import read_toml
from hman_control.remote import requests
from hman_control.remote.data_folder import DataFolder
from hman_control.visits.plan import VisitPlan, plan_visit
from hman_control.visits.running import default_folder
from hman_drivers.errors import InputError
from hman_drivers.profile import Profile


def plan_protocol(
    request: requests.OpenProtocol, robot: Profile, data: DataFolder
) -> tuple[VisitPlan, Path]:
    """Return a visit's plan, and its folder."""
    path = data.path_of(request.name, (".toml",))
    for text in _texts(read_toml(path)):
        for name in {text, text.strip(), text.rpartition("#")[0]}:
            if "\0" in name or not data.holds(os.path.realpath(path.parent / name)):
                raise InputError(f"{request.name} names {text!r}, which is outside the data folder")
    plan = plan_visit(path, robot, rehearse=False, **_person(request))
    folder = data.root.joinpath(*default_folder(plan).parts[-2:])
    links = [folder, *folder.iterdir()] if folder.is_dir() else [folder]
    if not all(data.holds(link.resolve()) for link in links):
        raise InputError(f"{data.name_of(folder)} has a link that leaves the data folder")
    return plan, folder


def _person(request: requests.OpenProtocol) -> dict[str, object]:
    person = request.participant
    return {key: getattr(person, key) for key in person.__struct_fields__}


def _texts(value: object) -> Iterator[str]:
    """Yield every text that could name a file."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            if key.casefold() != "instructions":
                yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
