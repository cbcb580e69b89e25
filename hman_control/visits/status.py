"""Where a visit stands, for a screen."""

from typing import Literal

import msgspec

from hman_control.visits.folder import VisitFolder
from hman_control.visits.plan import Step

State = Literal["working", "resting", "waiting", "countdown", "running", "halted", "done"]
Trouble = Literal["input", "robot"]
Advance = Literal["trial", "block", "auto"]
"""The operator starts every trial, or every block, or has chosen that countdowns alone do."""

STAND_BY = "Let go of the handle, and wait for the operator."


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """It describes the step that is running, or else the one that comes next."""

    state: State
    simulated: bool
    trials: int
    blocks: int
    trial: int = 0
    """From 1 to `trials`, or 0 for a training or a rest."""
    attempt: int = 0
    block_number: int = 0
    block: str = ""
    activity: str = ""
    """"record", "train", "trace" or "rest"."""
    condition: str = ""
    """For the operator: a participant's screen should not show it."""
    hands_off: bool = False
    seconds_left: float | None = None
    """Of a rest or a countdown."""
    instructions: str = ""
    """For the participant."""
    message: str = ""
    """For the operator: what went wrong, or what to know before going on."""
    trouble: Trouble | None = None
    """Set while the message is of a failure that the operator has not yet dealt with."""
    paused: bool = False
    """Whether the next trial will wait for the operator, whatever the way of advancing."""
    slowdown: float | None = None


def status_of(
    folder: VisitFolder,
    step: Step | None,
    state: State,
    left: float,
    message: str,
    trouble: Trouble | None,
    paused: bool,
) -> Status:
    """Describe a visit whose next step is `step`."""
    plan = folder.plan
    blocks = plan.protocol.blocks
    status = Status(
        state=state,
        simulated=plan.profile.simulated,
        trials=len(plan.trials),
        blocks=len(blocks),
        seconds_left=left if state in ("resting", "countdown") else None,
        message=message,
        trouble=trouble,
        paused=paused,
        slowdown=folder.journal.slowdown,
    )
    if step is None:
        return status
    condition, last = step.condition, folder.last(step)
    at_hand = state in ("waiting", "countdown", "running")
    return msgspec.structs.replace(
        status,
        trial=step.trial,
        attempt=last.number + (not last.open) if last else 1,
        block_number=blocks.index(step.block) + 1,
        block=step.block.name,
        activity=step.block.do,
        condition=condition.name if condition else "",
        hands_off=bool(condition and condition.hands_off),
        instructions=(
            STAND_BY
            if state == "halted"
            else condition.instructions
            if condition and at_hand
            else step.block.instructions
        ),
    )
