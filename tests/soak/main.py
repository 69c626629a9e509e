"""The part of scripts/soak that runs where the device is."""

import sys
import time

from soak import trials
from soak.hosts import HOSTS


def main(host, seed, *requests):
    for request in requests:
        name, amount = request.split("=")
        began = time.monotonic()
        print(f"== {request} on {host}, seed {seed}", flush=True)
        trial = getattr(trials, name)(HOSTS[host], int(seed), int(amount))
        print(f"passed in {time.monotonic() - began:.0f} s: {trial}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
