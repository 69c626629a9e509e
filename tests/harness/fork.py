"""For a Remote to call."""

import os
import signal
import traceback

from harness.connection import Side, connect, exercise
from harness.endpoint import Endpoint
from harness.processes import PATIENCE
from harness.transfer import LARGE


def use_device_in_child():
    """Returns the child's status."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        signal.alarm(PATIENCE)
        endpoint = Endpoint()
        exercise(connect(Side(endpoint), Side(endpoint))[0], LARGE)
        endpoint.close()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
