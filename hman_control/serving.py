"""Keeping a robot open for clients."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from hman_control.files.profiles import load_profile
from hman_control.files.trials.trial import TrialInterrupted
from hman_control.files.writing import PathLike
from hman_control.runtime.consent import Ask, require_centred, require_power
from hman_control.runtime.endpoints import DEFAULT_COMMANDS, DEFAULT_STREAM, bindable
from hman_control.runtime.keys import ServerKeys, load_server_keys
from hman_control.runtime.session import Session
from hman_control.runtime.signals import stopping_on_signals
from hman_control.server.command_server import CommandServer
from hman_control.server.data_folder import DataFolder
from hman_control.server.service import Operator
from hman_control.server.web.page import Offer, Page
from hman_drivers.errors import InputError, RobotError
from hman_drivers.profile import Profile

log = logging.getLogger("hman_control")


def serve(
    robot: Profile | PathLike = "sim",
    *,
    data: PathLike = "data",
    listen: str = DEFAULT_COMMANDS,
    publish: str = DEFAULT_STREAM,
    keys: ServerKeys | PathLike | None = None,
    rate: float = 100.0,
    confirmed: bool = False,
    centred: bool = False,
    ask: Ask | None = None,
    attach: Callable[[CommandServer], AbstractContextManager[object]] = nullcontext,
    page: Offer | None = None,
) -> None:
    """Take commands until Ctrl-C or a termination, which raises `KeyboardInterrupt`.

    Clients name files inside `data`. Unless `confirmed`, or `ask`, allows a real robot to be
    powered, it only records. `attach` is entered once the server is listening; closing the server
    that it is given makes this function return. With `page=print`, the console is served too, and
    its address is printed.
    """
    profile, keys = load_profile(robot), load_server_keys(keys)
    for endpoint in (listen, publish):
        bindable(endpoint, keys is not None)
    folder, screen = DataFolder(data), Page(page, publish, keys) if page else None
    keys = screen.keys if screen else keys
    try:
        require_power(profile, confirmed, ask)
        confirmed = True
    except InputError as refusal:
        log.warning("The motors stay off, so clients can only record: %s", refusal)
    require_centred(profile, centred, ask)
    with (
        Session(
            profile, rate=rate, publish=publish, keys=keys, confirmed=confirmed, centred=True
        ) as session,
        closing(Operator(session, folder)) as operator,
        CommandServer(session, listen, operator) as server,
    ):

        @contextmanager
        def attached() -> Iterator[None]:
            endpoints = server.endpoint, session.endpoint
            with attach(server), screen.shown(*endpoints, folder.root) if screen else nullcontext():
                yield

        _operate(session, operator, server, attached())
        if server.failed:
            raise RobotError("the command server failed")


def _operate(
    session: Session,
    operator: Operator,
    server: CommandServer,
    attached: AbstractContextManager[object],
) -> None:
    leaving, cut_short = False, None

    def leave(reason: str) -> None:
        nonlocal leaving, cut_short
        leaving, cut_short = True, cut_short or session.trial
        operator.stops += 1
        session.stop(reason, "interrupted")

    try:
        with stopping_on_signals(leave), attached:
            try:
                with session.helper_priority():
                    while server.running and not leaving:
                        operator.work()
            finally:  # Here, a second Ctrl-C cannot cut this short.
                session.close()
                server.close()
                operator.close()
    except KeyboardInterrupt:
        if cut_short is None:
            raise
        raise TrialInterrupted(cut_short) from None
