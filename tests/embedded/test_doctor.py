"""`hfi1tid doctor` names each fault, and no other, with its fix."""

import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness.embedded import hosted
from harness.endpoint import Endpoint
from harness.network import ADDRESSES, NETDEV, ROCE_PORT
from harness.processes import TOOL, attempt, run
from harness.programs import NOBODY
from harness.remote import Remote
from harness.tool import ask, failures, provider_of_another_abi


@pytest.fixture
def place(joined_namespaces):
    return joined_namespaces[0]


@pytest.fixture
def copy(installed_tool, tmp_path):
    """An installation to damage."""
    return shutil.copytree(installed_tool.parents[1], tmp_path / "it's here", symlinks=True)


def diagnose(namespace, prefix):
    return failures(*namespace.enter, prefix / "bin/hfi1tid", "doctor")


def provider_in(prefix):
    (link,) = prefix.rglob("libhfi1tid.so.1")
    return link.resolve()


def test_sound_set_up_passes_every_check(place, stack):
    stack.enter_context(Remote(*hosted(place, "--netdev", NETDEV))).call(Endpoint)
    findings = {finding["check"]: finding
                for finding in ask(*place.enter, TOOL, "doctor", "--netdev", NETDEV)}
    assert findings.keys() == {"module", "address", "mtu", "port", "provider", "versions", "gids",
                               "memlock", "buffers"}
    assert f"index 0, which is {ADDRESSES[0][4]}" in findings["gids"]["finding"]
    assert "your processes" in findings["port"]["finding"]
    assert "path MTU of 1024" in findings["mtu"]["finding"]

    limits = [int(Path(f"/proc/sys/net/core/{name}mem_max").read_text()) for name in "rw"]
    assert ("rmem_max=4194304" in findings["buffers"].get("fix", "")) == (min(limits) < 4 << 20)


def test_provider_missing(namespace, copy):
    for path in copy.rglob("libhfi1tid-rdmav*.so"):
        path.unlink()
    ((check, text),) = diagnose(namespace, copy).items()
    assert check == "provider" and re.search("provider .* is missing from .*; install", text)


def test_embedded_library_missing(namespace, copy):
    next(copy.rglob("libhfi1tid-embedded.so")).unlink()
    ((check, text),) = diagnose(namespace, copy).items()
    assert check == "provider" and "libhfi1tid-embedded.so: No such file" in text


def test_provider_built_for_another_release(namespace, copy):
    release = run("pkg-config", "--modversion", "libibverbs").strip().split(".", 2)[2]
    other = re.sub(r"\d", "9", release)
    provider = provider_in(copy)
    provider.write_bytes(provider.read_bytes().replace(f"{release}\0".encode(),
                                                       f"{other}\0".encode()))
    ((check, text),) = diagnose(namespace, copy).items()
    assert check == "versions"
    assert re.search(f"another rdma-core: .*{other}.*{release}; .* build hfi1tid again", text)


def test_provider_built_for_another_private_abi(namespace, copy):
    provider = provider_in(copy)
    provider.write_bytes(re.sub(rb"(IBVERBS_PRIVATE_)\d\d", rb"\g<1>99", provider.read_bytes()))
    for path in list(copy.rglob("libhfi1tid-rdmav*.so")):
        path.rename(path.with_name("libhfi1tid-rdmav99.so"))
    ((check, text),) = diagnose(namespace, copy).items()
    assert check == "versions" and re.search("another rdma-core: .*IBVERBS_PRIVATE_99", text)


def test_abi_mismatch(namespace, copy):
    provider = provider_in(copy)
    provider.write_bytes(provider_of_another_abi(provider))
    ((check, text),) = diagnose(namespace, copy).items()
    assert check == "versions" and re.search("differ in their ABI.*; install one release", text)


@pytest.mark.parametrize("options", [[], ["--netdev", NETDEV]], ids=["any", "named"])
def test_port_taken(place, stack, options):
    stack.enter_context(place.udp_socket(socket.AF_INET)).bind((ADDRESSES[0][4], ROCE_PORT))
    ((check, text),) = failures(*place.enter, TOOL, "doctor", *options).items()
    assert check == "port" and f"4791 is taken on {NETDEV}" in text

    command = re.search("sudo (ss .*)", text)[1]
    assert f"pid={os.getpid()}," in place.run("sh", "-c", command)


@pytest.mark.parametrize("options", [[], ["--netdev", NETDEV]], ids=["any", "named"])
def test_interface_without_an_address(place, options):
    place.run("ip", "address", "flush", "dev", NETDEV, "scope", "global")
    status, output = attempt(*place.enter, TOOL, "doctor", *options)
    ((name, fix),) = re.findall(r"^fail +address +(\S+) has no IP address.*\n +fix: sudo (.*)",
                                output, re.MULTILINE)
    assert (status, name, output.count("fail ")) == (1, NETDEV, 1)

    place.run("sh", "-c", fix.replace("ADDRESS/PREFIX", f"{ADDRESSES[0][4]}/24"))
    place.run(TOOL, "doctor", *options)


def test_fixes_for_a_link_that_is_down_with_a_tiny_mtu(place):
    name = "a$b;'c"
    place.run("ip", "link", "set", NETDEV, "down", "mtu", 300, "name", name)
    found = failures(*place.enter, TOOL, "doctor", "--netdev", name)
    assert found.keys() == {"link", "mtu"}

    for text in found.values():
        place.run("sh", "-c", text.split("sudo ")[1])
    place.run(TOOL, "doctor", "--netdev", name)


def test_low_locked_memory_limit_is_no_failure_without_the_module(namespace, installed_tool):
    (finding,) = [finding for finding in ask(*hosted(namespace, tool=installed_tool, user=NOBODY),
                                             installed_tool, "doctor")
                  if finding["check"] == "memlock"]
    assert finding["status"] == "note" and "64 KiB is too low" in finding["finding"]
    assert "ulimit -l unlimited" in finding["fix"]
