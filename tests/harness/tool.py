"""The subcommands that look into a device, for either host."""

import json
import re
import signal
import struct
import subprocess

from harness.processes import ROOT, TOOL, Process, wait_until


def ask(*command, status=0, **options):
    """Returns what a command prints as JSON."""
    with Process(*command, "--json", stdout=subprocess.PIPE, **options) as process:
        printed = process.child.stdout.read()
        assert process.wait() == status, f"{printed}\n{process}"
        return json.loads(printed)


def failures(*command, **options):
    """The checks of a doctor that must find fault, each as "finding; fix"."""
    found = {}
    for finding in ask(*command, status=1, **options):
        if finding["status"] == "fail":
            text = f"{finding['finding']}; {finding['fix']}"
            found.setdefault(finding["check"], []).append(text)
    return {check: "\n".join(lines) for check, lines in found.items()}


def provider_of_another_abi(provider):
    """Its bytes, with the next version in the struct verbs_device_ops that it registers."""
    version = int(re.search(r"HFI1TID_ABI_VERSION (\d+)",
                            (ROOT / "kernel-abi/hfi1tid-abi.h").read_text())[1])
    image = bytearray(provider.read_bytes())
    (at,) = [match.start() for match in re.finditer(struct.pack("II", version, version), image)
             if image[int.from_bytes(image[match.start() - 8:match.start()], "little"):][:8]
             == b"hfi1tid\0"]
    struct.pack_into("II", image, at, version + 1, version + 1)
    return image


class Tracer(Process):
    def __init__(self, *options, prefix=()):
        super().__init__(*prefix, TOOL, "trace", "--json", *options)

    def __enter__(self):
        wait_until(lambda: "tracing;" in self.output or self.child.poll(), "the tracer to start")
        return self

    def stop(self):
        """Returns every event."""
        self.child.send_signal(signal.SIGINT)
        return [json.loads(line) for line in self.succeed().splitlines()[1:]]

    def reasons(self):
        """Stops, and returns why each QP has failed, which it must have said once."""
        events = [event for event in self.stop() if event["event"] == "qp_failure"]
        reasons = {event["qp"]: event["reason"] for event in events}
        assert len(reasons) == len(events), events
        return reasons
