"""`hfi1tid stat`, `top` and `trace` on the embedded device, and the command's habits."""

import json
import os
import re
import signal
from contextlib import closing
from pathlib import Path

import pytest
import pyverbs.enums as e

from harness.connection import Side, connect, exercise, expect, fail, perform
from harness.embedded import connect_processes, hosted
from harness.endpoint import DEVICE, Endpoint
from harness.network import ADDRESSES, NETDEV
from harness.processes import ROOT, TOOL, Process, attempt, run, wait_until
from harness.programs import NOBODY
from harness.remote import Remote
from harness.roce import MockPeer
from harness.tool import Tracer, ask
from harness.transfer import LARGE, MIB, SMALL
from harness.work import Op, Status

COMMANDS = "run", "doctor", "stat", "top", "trace"
CNP = 0x81


def test_stat_and_top_show_each_process_and_qp(spawn, namespace, link_options, installed_tool):
    remotes = spawn(), spawn()
    pids = [remote.call(os.getpid) for remote in remotes]
    remotes[0].call(Path.write_bytes, Path("/proc/self/comm"), b'a"\x1b\xff')
    side, peer = connect_processes(*remotes)
    perform(*side.series([(Op.SEND, SMALL)] * 3))
    target = peer.buffer(LARGE)
    entries = target.buffer.region.program(target.addr, LARGE)

    sender, receiver = (ask(*namespace.enter, TOOL, "stat", pid)[0] for pid in pids)
    prefix = "" if link_options else "local_"
    assert (sender["command"], sender["host"], sender["qps"]) == ('a"??', "embedded", 1)
    assert sender["counters"][prefix + "tx_bytes"] >= 3 * SMALL
    assert receiver["counters"][prefix + "rx_bytes"] >= 3 * SMALL
    assert [end["tid"]["programmed_entries"] for end in (sender, receiver)] == [0, entries]
    assert re.search(rf"process {pids[1]} .*^ +programmed_entries +{entries}$",
                     namespace.run(TOOL, "stat"), re.DOTALL | re.MULTILINE)

    rows = {row["qp"]: row for row in ask(*namespace.enter, TOOL, "top", "-n1", "-i.01")}
    row = rows[side.qp_num]
    assert rows.keys() == {side.qp_num, peer.qp_num} and not any(row["rates"].values())
    assert [row[name] for name in ("pid", "type", "state", "peer", "peer_qp", "via")] == [
        pids[0], "RC", "RTS", "127.0.0.1", peer.qp_num, "udp" if link_options else "shared"]
    assert row["totals"]["requests"] == 3 and row["totals"]["tx_bytes"] >= 3 * SMALL
    assert rows[peer.qp_num]["totals"]["rx_bytes"] >= 3 * SMALL
    assert re.search(rf"^{DEVICE} +{pids[0]} .* {side.qp_num:#x} RC +RTS .* QP {peer.qp_num:#x}",
                     namespace.run(TOOL, "top", "-n1", "-i.01"), re.MULTILINE)

    assert ask(*namespace.enter, *NOBODY, installed_tool, "stat", status=1) == []


def test_top_shows_waits_and_retransmissions_as_they_happen(namespace, stack):
    endpoint = stack.enter_context(Remote(*hosted(namespace))).call(Endpoint)
    side, peer = connect(Side(endpoint), Side(endpoint))
    side.post(side.transfer(Op.SEND))
    top = stack.enter_context(Process(*namespace.enter, TOOL, "top", "-j", "-i", 0.1))

    def waiting():
        tables = [json.loads(line) for line in top.output.split("\n")[:-1]]
        rows = [row for table in tables for row in table if row["qp"] == side.qp_num]
        return len(rows) > 1 and rows[-1]["rates"]["resent_packets"] and rows[-2:]

    before, after = wait_until(waiting, "the SEND to be repeated")
    growth = after["totals"]["resent_packets"] - before["totals"]["resent_packets"]
    assert growth / after["rates"]["resent_packets"] >= 0.0999
    assert after["rates"]["tx_bytes"] == pytest.approx(SMALL * after["rates"]["resent_packets"])
    assert after["rates"]["rnr_waits"] and not after["totals"]["requests"]


def test_stat_shows_the_congestion_log(joined_namespaces, stack):
    near, far = joined_namespaces
    remote = stack.enter_context(Remote(*hosted(near, "--netdev", NETDEV)))
    side = Side(remote.call(Endpoint, ip_version=6))
    peer = stack.enter_context(closing(MockPeer(far, ADDRESSES[1][6], side)))
    side.connect(peer)

    def congested():
        peer.send_batch([peer.packet(CNP, 0, bytes(16))] * 64)
        return side.endpoint.congestion_log().total

    wait_until(congested, "a CNP to be logged")
    log = ask(*near.enter, TOOL, "stat")[0]["congestion"]
    assert {(event["qp"], event["peer"], event["peer_qp"]) for event in log["events"]} \
        == {(side.qp_num, ADDRESSES[1][6], peer.qp_num)}
    assert f"QP {side.qp_num:#x} to QP {peer.qp_num:#x} on" in near.run(TOOL, "stat")
    assert ask(*near.enter, TOOL, "top", "-n1", "-i.01")[0]["totals"]["cnps"] >= log["total"]


def test_trace_follows_processes_from_before_and_after_its_start(namespace, stack):
    remotes = [stack.enter_context(Remote(*hosted(namespace, "--wire"))) for _ in range(2)]
    early = Side(remotes[0].call(Endpoint))
    with Tracer(prefix=namespace.enter) as tracer:
        assert attempt(*namespace.enter, TOOL, "trace") \
            == (1, "hfi1tid: another 'hfi1tid trace' of yours is running\n")
        sides = connect(early, Side(remotes[1].call(Endpoint)))
        for side in sides:
            perform(side.transfer(Op.SEND))
        events = tracer.stop()
    assert {(event["pid"], event["qp"]) for event in events if event["event"] == "rc_ack"} \
        == {(remote.call(os.getpid), side.qp_num) for remote, side in zip(remotes, sides)}

    # A tracer that has gone, or is stopped, holds nobody up.
    exercise(early, SMALL)
    with Tracer(prefix=namespace.enter) as tracer:
        tracer.child.send_signal(signal.SIGSTOP)
        perform(*[early.transfer(Op.WRITE, MIB)] * 56)
        tracer.child.send_signal(signal.SIGCONT)
        wait_until(lambda: perform(early.transfer(Op.SEND)) or '"lost"' in tracer.output,
                   "the loss to be reported")


def test_each_failure_is_explained_once(spawn, namespace):
    ends = [spawn().call(Endpoint) for _ in range(2)]
    expected = {}

    def pair(**changes):
        return connect(*map(Side, ends), **changes)

    def explain(transfer, status, here, there=None):
        side, peer = transfer.side, transfer.side.peer
        fail(transfer, status)
        expected[side.qp_num] = [f"wr_id {transfer.wr_id:#x}", f"IBV_WC_{status.name}",
                                 f"to QP {peer.qp_num:#x} on 127.0.0.1", *here]
        if there:
            wait_until(lambda: peer.qp.state() == e.IBV_QPS_ERR, "the peer to fail")
            expected[peer.qp_num] = [f"from QP {side.qp_num:#x} on 127.0.0.1", *there]

    with Tracer("--failures", DEVICE, prefix=namespace.enter) as tracer:
        for op, size in (Op.WRITE, SMALL), (Op.READ, LARGE):
            side, peer = pair()
            span = peer.buffer(size - 1).part(0, size)
            named = f"{size} bytes at {span.addr:#x}, rkey {span.rkey:#x}"
            explain(side.transfer(op, size, remote=[span]), Status.REM_ACCESS_ERR,
                    [f"RDMA {op}", named],
                    [f"RDMA {op}", named, f"which is {size - 1} bytes at {span.addr:#x}"])

        side, peer = pair()
        span = peer.buffer(8, pd=ends[1].create_pd())
        explain(side.transfer(Op.FETCH_ADD, remote=[span]), Status.REM_ACCESS_ERR,
                ["fetch-and-add"], [f"rkey {span.rkey:#x}", "another protection domain"])

        side, _ = pair(qp_access_flags=0)
        explain(side.transfer(Op.WRITE), Status.REM_INV_REQ_ERR, [], ["qp_access_flags"])

        side, _ = pair()
        span = side.buffer(8)._replace(lkey=0x1234)
        explain(side.transfer(Op.SEND, local=[side.buffer(8), span]), Status.LOC_PROT_ERR,
                [f"SGE 1 (8 bytes at {span.addr:#x}, lkey 0x1234): the key names no region"])

        side, peer = pair()
        transfer = side.transfer(Op.SEND, remote=[peer.buffer(SMALL - 1)])
        peer.post_receives(transfer)
        explain(transfer, Status.REM_INV_REQ_ERR, [],
                [f"receive (wr_id {transfer.recv_id:#x}, {SMALL - 1} bytes)", "message is longer"])

        side, _ = pair(rnr_retry=1)
        explain(side.transfer(Op.SEND), Status.RNR_RETRY_EXC_ERR, ["no receive posted"])

        side = Side(ends[0])
        side.connect(Side(ends[1]), timeout=12, retry_cnt=1)
        explain(side.transfer(Op.WRITE), Status.RETRY_EXC_ERR, ["16 ms", "never answered"])

        # What the program asks for is no failure.
        side, _ = pair()
        side.qp.modify(qp_state=e.IBV_QPS_ERR)
        transfer = side.transfer(Op.SEND)
        side.post(transfer)
        expect(side.send_cq, [transfer.sent(Status.WR_FLUSH_ERR)])
        reasons = tracer.reasons()

    assert reasons.keys() == expected.keys()
    assert [(part, reasons[qp]) for qp, parts in expected.items() for part in parts
            if part not in reasons[qp]] == []


def test_help_manual_and_completion_agree(installed_tool):
    share = installed_tool.parents[1] / "share"
    manual = (share / "man/man1/hfi1tid.1").read_text().replace(r"\-", "-")

    def complete(line):
        return run("bash", "-c", """
            . /usr/share/bash-completion/bash_completion; . "$0"
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
            COMP_LINE=${COMP_LINE// = /=}; COMP_POINT=${#COMP_LINE}
            _hfi1tid; printf '%s\\n' "${COMPREPLY[@]}"
        """, share / "bash-completion/completions/hfi1tid", TOOL, *line.split(" ")).split()

    assert re.findall(r"^  (\w+) ", run(TOOL, "--help"), re.MULTILINE) == [*COMMANDS]
    assert complete("-j ") == [*COMMANDS, "help"]
    for command in COMMANDS:
        options = set(re.findall("--[a-z][a-z-]*", run(TOOL, command, "--help")))
        assert options and [option for option in options if option not in manual] == []
        assert set(complete(f"{command} --")) == {*options, "--help"}
    assert complete("doctor --netdev l") == ["lo"]
    assert complete("run --fault seed = 1,fail-q") == ["1,fail-qp="]
    assert "ibv_rc_pingpong" in complete("run --netdev lo ibv_rc_p")


def test_version_is_the_projects():
    version = re.search(r"hfi1tid VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert run(TOOL, "--version") == run(TOOL, "-V") == f"hfi1tid {version}\n"


@pytest.mark.parametrize("args, status, reason", [
    ([], 2, "Usage"),
    (["repair"], 2, "unknown command 'repair'"),
    (["stat", "--all"], 2, "--all"),
    (["stat", "a", "b"], 2, "unexpected argument 'b'"),
    (["stat"], 1, "no process of yours"),
    (["top", "absent0"], 1, "'absent0' is no hfi1tid device"),
    (["top", "-i", "1,5"], 2, "'1,5' is not a number of seconds"),
    (["trace", "absent0"], 1, "'absent0' is no hfi1tid device"),
    (["trace", "-n", "-1"], 2, "'-1' is not a count"),
    (["doctor", "--netdev", "absent0"], 2, "interface is named 'absent0'"),
], ids=str)
def test_mistakes_are_named(args, status, reason):
    seen, output = attempt("unshare", "--net", TOOL, *args)
    assert seen == status and reason in output


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert attempt(TOOL, "--help", stdout=full) == (1, "hfi1tid: cannot write the output\n")
