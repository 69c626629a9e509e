"""Short forms of the trials of scripts/soak: embedded, and again in a guest."""

import pytest

from harness import links
from soak import trials
from soak.hosts import Embedded, Module

SEED = 1


@pytest.fixture
def kind(request):
    return Module if links.in_guest(request.config) else Embedded


@pytest.mark.exhaustive
def test_cycles():
    trials.cycles(Embedded, SEED, 1000)


@pytest.mark.exhaustive
def test_kills():
    trial = trials.kills(Embedded, SEED, 40)
    assert trial.crew.board.total("datagrams") and trial.crew.board.total("teardowns")


@pytest.mark.one_kernel
def test_faults(kind):
    """In a guest, where each takes seconds, tests/module has the rest."""
    faults = ("reload",) if kind is Module else trials.device_faults(kind)
    with trials.running(kind, SEED) as trial, trial.staying_flat():
        trial.add_victims()
        for fault in trials.PROCESS_FAULTS + faults:
            trial.inflict(fault)
