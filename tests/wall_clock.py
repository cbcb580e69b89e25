"""For tests that power a loop on the wall clock."""

import functools
import re

STALL = re.compile(r"silent for \d+ ms|loop stalled for|watchdog")


def retried_if_stalled(test):
    """Run a test again if it failed on a watchdog, as it rightly does when the host stalls.

    A shared CI machine may freeze for longer than the watchdogs allow. Any other failure, and a
    third trip, still fail the test.
    """

    @functools.wraps(test)
    def attempts(**arguments):
        for attempt in range(3):
            if "tmp_path" in arguments:
                arguments["tmp_path"] = arguments["tmp_path"] / str(attempt)
                arguments["tmp_path"].mkdir()
            try:
                return test(**arguments)
            except Exception as error:
                if attempt == 2 or not STALL.search(str(error)):
                    raise
        return None

    return attempts
