"""Checking the errno of a verb that must fail."""

from contextlib import contextmanager

import pytest
from pyverbs.pyverbs_error import PyverbsRDMAError


@contextmanager
def refused(number):
    with pytest.raises(PyverbsRDMAError) as caught:
        yield
    assert caught.value.error_code == number
