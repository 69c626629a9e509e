"""What is done to the workers while they run, and the checks that nothing is left."""

import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

from harness.processes import wait_until
from soak.board import TALLIES, WORKERS
from soak.crew import Crew

# Well within the time for which a robust connection is retried.
MAX_STOP = 0.3
MAX_GAP = 0.03
HEAP_SLACK_KIB = 48


class Trial:
    """The two survivors are never killed, so that their growth can be measured."""

    def __init__(self, host, crew, dice):
        self.host, self.crew, self.dice = host, crew, dice
        self.survivors = [dice.randrange(place, WORKERS, 2) for place in (0, 1)]
        self.victims = [number for number in range(WORKERS) if number not in self.survivors]
        self.faults = Counter()
        self.before = self.after = {}
        self._start_up = MAX_GAP

    def kill(self):
        victim = self.dice.choice(self.victims)
        self.crew.kill(victim)
        began = time.monotonic()
        self.crew.start(victim)
        if self.dice.randrange(8) == 0:
            time.sleep(self.dice.uniform(0, self._start_up))
            self.crew.kill(victim)
            self.crew.start(victim)
        else:
            self.crew.until(lambda: self.crew.board.seats[victim].ready, "a worker to listen")
            self._start_up = time.monotonic() - began
        return [victim]

    def stop(self):
        """No connection but a fragile one may suffer."""
        number = self.dice.choice(list(self.crew.workers))
        self.crew.signal(number, signal.SIGSTOP)
        time.sleep(self.dice.uniform(0, MAX_STOP))
        self.crew.signal(number, signal.SIGCONT)
        return [number]

    @contextmanager
    def _losing_device(self, *places):
        numbers = [number for number in self.crew.workers if number % 2 in places]
        self.crew.excuse(*numbers)
        yield numbers
        self.crew.start(*numbers)

    def _see_off(self, numbers):
        (self.crew.reap if self.host.evicts else self.crew.dismiss)(*numbers)

    def delete_netdev(self):
        with self._losing_device(0, 1) as numbers:
            self.host.unplug()
            self._see_off(numbers)
            self.host.plug()
        return numbers

    def delete_namespace(self):
        place = self.dice.randrange(2)
        with self._losing_device(0, 1) as numbers:
            self.crew.kill(*(number for number in numbers if number % 2 == place))
            self.host.replace_namespace(place)
            self._see_off(list(self.crew.workers))
            self.host.plug()
        return numbers

    def delete_link(self):
        place = self.dice.randrange(2)
        with self._losing_device(place) as numbers:
            self.host.delete_link(place)
            self._see_off(numbers)
            self.host.add_link(place)
        return numbers

    def reload(self):
        with self._losing_device(0, 1) as numbers:
            self.host.unload()
            self._see_off(numbers)
            self.host.load()
            for place in 0, 1:
                self.host.add_link(place)
        return numbers

    def inflict(self, fault):
        """Those whom it hit must have traffic again, which the next fault then meets."""
        self.crew.watch(self.dice.uniform(0, MAX_GAP))
        self.crew.await_traffic(*getattr(self, fault)())
        self.faults[fault] += 1

    def _holdings(self):
        return {**self.crew.holdings(), **self.host.holdings()}

    def _growth(self):
        slack = {"heap KiB": HEAP_SLACK_KIB, **self.host.slack}
        self.after = self._holdings()
        return [name for name, amount in self.after.items() if slack.get(name, 0) is not None
                and amount > self.before[name] + slack.get(name, 0)]

    @contextmanager
    def staying_flat(self):
        """The survivors, and the kernel, must hold no more afterwards than before."""
        self.crew.await_traffic()
        self.crew.rest()
        self.before = self._holdings()
        self.crew.resume()
        yield
        self.crew.dismiss(*set(self.crew.workers) - set(self.survivors))
        self.crew.rest()
        with suppress(TimeoutError):
            wait_until(lambda: not self._growth(), "what is freed late")
        assert not self._growth() and not self.after["TID resources"], str(self)
        self.crew.resume()

    def add_victims(self):
        self.crew.start(*self.victims)
        self.crew.await_traffic()

    def __str__(self):
        counts = {**self.faults, **{name: self.crew.board.total(name) for name in TALLIES}}
        return "\n".join([
            ", ".join(f"{name} {count:,}" for name, count in counts.items()),
            *(f"  {name}: {amount:,} before, {self.after[name]:,} after"
              for name, amount in self.before.items())])


@contextmanager
def running(kind, seed, mode="mixed"):
    dice = random.Random(seed)
    with ExitStack() as stack:
        host = stack.enter_context(closing(kind()))
        host.plug()
        crew = stack.enter_context(closing(Crew(host, dice, mode)))
        trial = Trial(host, crew, dice)
        crew.start(*trial.survivors)
        yield trial
        crew.dismiss(*crew.workers)
        with suppress(TimeoutError):
            wait_until(lambda: not host.leftovers(), "what is freed late")
        assert host.leftovers() == []


def cycles(kind, seed, count):
    with running(kind, seed, "brief") as trial, trial.staying_flat():
        board = trial.crew.board
        goal = board.total("cycles") + count
        trial.add_victims()
        while (done := board.total("cycles")) < goal:
            trial.crew.until(lambda: board.total("cycles") > done, "a cycle")
            trial.crew.watch(MAX_GAP)
    return trial


def kills(kind, seed, count):
    with running(kind, seed) as trial, trial.staying_flat():
        trial.add_victims()
        for _ in range(count):
            trial.inflict("kill")
    return trial


def reloads(kind, seed, count):
    with running(kind, seed) as trial, trial.staying_flat():
        for _ in range(count):
            trial.inflict("reload")
    return trial


PROCESS_FAULTS = "kill", "stop"


def device_faults(kind):
    return "delete_netdev", "delete_namespace", *("delete_link", "reload") * kind.evicts


def soak(kind, seed, seconds):
    """A fault of the device ends every worker, so the first half has none."""
    with running(kind, seed) as trial:
        for faults in PROCESS_FAULTS, PROCESS_FAULTS * 4 + device_faults(kind):
            with trial.staying_flat():
                end = time.monotonic() + seconds / 2
                trial.add_victims()
                while time.monotonic() < end:
                    trial.crew.watch(trial.dice.uniform(0, 1))
                    trial.inflict(trial.dice.choice(faults))
            if faults is PROCESS_FAULTS:
                print(f"half way: {trial}", flush=True)
    return trial
