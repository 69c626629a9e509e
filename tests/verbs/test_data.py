"""Each operation moves the right bytes, and no others."""

import pytest
import pyverbs.enums as e

from harness.connection import MAX_INLINE, MAX_SGE, connect, exercise, finish, perform, start
from harness.memory import PAGE, noise
from harness.transfer import BURST, LARGE, MIB, SEGMENT, SMALL, word
from harness.work import SENDS, WRITES, Op

PLAIN = Op.SEND, Op.WRITE, Op.READ
DATA_OPS = *PLAIN, *(pytest.param(op, marks=pytest.mark.exhaustive)
                     for op in (Op.SEND_IMM, Op.WRITE_IMM))


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


@pytest.mark.core
@pytest.mark.parametrize("size", [SMALL, LARGE])
def test_every_operation_in_both_directions(sides, extended, size):
    for side in connect(*sides(extended=extended)):
        exercise(side, size)


@pytest.mark.core
@pytest.mark.parametrize("op", DATA_OPS)
def test_sizes_around_packets_and_bursts(side, op):
    mtu = 128 << side.endpoint.mtu
    sizes = [1, 2, 3, 4, 5, *around(mtu, 2 * mtu, 3 * mtu, BURST, 2 * BURST)]
    perform(*side.series([(op, size) for size in sizes]))


@pytest.mark.parametrize("op", DATA_OPS)
def test_sizes_around_segments(side, op):
    perform(*side.series([(op, size) for size in around(SEGMENT, 2 * SEGMENT)]))


@pytest.mark.parametrize("size", [9 * SEGMENT + 1,
                                  pytest.param(33 * MIB + 5, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("op", DATA_OPS)
def test_message_longer_than_the_pipeline(side, op, size):
    perform(side.transfer(op, size))


def test_empty_messages_need_no_key(sides, extended):
    side, _ = connect(*sides(extended=extended))
    keyless = side.buffer(1).part(0, 0)._replace(addr=0, lkey=0, rkey=0)
    perform(*(side.transfer(op, local=spans, remote=spans, flags=flags)
              for op in (*SENDS, *WRITES, Op.READ) for spans in ([], [keyless])
              for flags in (0, e.IBV_SEND_INLINE) if not (flags and op == Op.READ)))


@pytest.mark.parametrize("size", [5000, LARGE])
@pytest.mark.parametrize("here, there", [
    (1, PAGE - 1), *(pytest.param(*skews, marks=pytest.mark.exhaustive)
                     for skews in [(0, 3), (PAGE - 3, 0), (2050, 61)])])
def test_unaligned_addresses(side, size, here, there):
    perform(*(side.transfer(op, local=[side.buffer(size, skew=here)],
                            remote=[side.peer.buffer(size, skew=there)]) for op in PLAIN))


@pytest.mark.core
def test_every_path_mtu(sides, endpoints):
    for mtu in range(e.IBV_MTU_256, endpoints[0].mtu + 1):
        side, _ = connect(*sides(), path_mtu=mtu)
        perform(*side.series([(op, size) for op in PLAIN for size in around(128 << mtu)]
                             + [(Op.WRITE, LARGE), (Op.READ, LARGE)]))


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("iova", [0, 0xffff_ffff_0000_0000 - PAGE + 8], ids=hex)
def test_chosen_iova(side, iova, size):
    local, remote = (end.buffer(3 * size + 8, iova=iova, skew=iova % PAGE).cut([8] + [size] * 3)
                     for end in (side, side.peer))
    perform(*(side.transfer(op, local=[here], remote=[there])
              for op, here, there in zip((Op.FETCH_ADD, *PLAIN), local, remote)))


SGE_LISTS = {
    "tiny": [1] * MAX_SGE,
    "holes": [0, 7, 0, 0, 1500, 1, PAGE, 0],
    "large": [1, 0, 70001, PAGE, 3, 1023, 0, SEGMENT + 1, 255, 257, 2, BURST, 5, 0, 9999, 1],
}


@pytest.mark.parametrize("lengths", SGE_LISTS.values(), ids=list(SGE_LISTS))
def test_sge_lists(sides, extended, lengths):
    side, peer = connect(*sides(extended=extended))
    size = sum(lengths)

    def scattered(end, cuts):
        """Two regions take turns, and addresses fall as the list goes on."""
        first, second = (end.buffer(size + 3 * MAX_SGE).cut(cuts[::-1], gap=3) for _ in range(2))
        return [choice[index % 2] for index, choice in enumerate(zip(first, second))][::-1]

    perform(side.transfer(Op.SEND, local=scattered(side, lengths),
                          remote=scattered(peer, lengths[::-1])),
            side.transfer(Op.WRITE, size, local=scattered(side, lengths)),
            side.transfer(Op.READ, size, local=scattered(side, lengths)))


def test_short_send_leaves_the_rest_of_its_receive(side):
    perform(side.transfer(Op.SEND, 1501, remote=side.peer.buffer(9000).cut([1000] * 4, gap=9)))


def test_inline_data_is_copied_when_posted(sides, extended):
    side, peer = connect(*sides(extended=extended), path_mtu=e.IBV_MTU_256)
    cuts = [[1], [255], [257], [MAX_INLINE], [3, 0, 250, 64]]
    source = side.buffer(2 * MAX_INLINE)._replace(lkey=0)
    targets = iter(peer.buffer(20 * MAX_INLINE).cut([MAX_INLINE] * 20))
    transfers = [side.transfer(op, local=source.cut(lengths, gap=1), flags=e.IBV_SEND_INLINE,
                               remote=[next(targets)]) for op in SENDS + WRITES for lengths in cuts]

    # The first SEND finds no receive, so nothing is delivered until the source has changed.
    side.post(*transfers)
    source.buffer.region.write(source.place.start, noise(source.length))
    peer.post_receives(*transfers)
    side.buffers.remove(source.buffer)
    finish(*transfers)


def test_atomic_results(sides, extended):
    side, peer = connect(*sides(extended=extended))
    target = peer.buffer(8)
    target.store(word(2**64 - 2))
    requests = [(Op.FETCH_ADD, (5,)), (Op.CMP_SWAP, (3 + 2**32, 9)), (Op.CMP_SWAP, (3, 2**63 + 1)),
                (Op.FETCH_ADD, (0,)), (Op.FETCH_ADD, (2**32 - 1,))]
    results = side.buffer(48).cut([8] * len(requests), gap=1)
    perform(*(side.transfer(op, local=[result], remote=[target], operands=operands)
              for (op, operands), result in zip(requests, results)))

    assert [result.expected for result in results] == [
        word(value) for value in (-2, 3, 3, 2**63 + 1, 2**63 + 1)]
    assert target.expected == word(2**63 + 2**32)


def test_atomics_from_several_qps_do_not_collide(sides):
    each, requesters = 32, [connect(*sides())[0] for _ in range(3)]
    counter = requesters[0].peer.buffer(8)
    counter.store(word(0))
    results = {side: side.buffer(8 * each).cut([8] * each) for side in requesters}
    start(*(side.transfer(Op.FETCH_ADD, local=[result], remote=[counter], operands=(1,))
            for side in requesters for result in results[side]))

    seen = set()
    for side in requesters:
        assert not any(completion.status for completion in side.send_cq.wait(each))
        content = side.buffers[0].region.read()
        seen |= {content[result.place] for result in results[side]}
    assert seen == {word(value) for value in range(3 * each)}
    counter.expect(word(3 * each))
    counter.buffer.verify()


def test_regions_need_only_the_rights_that_are_used(side):
    def transfer(op, here, there):
        return side.transfer(op, local=[side.buffer(8, access=here)],
                             remote=[side.peer.buffer(8, access=there)])

    write = e.IBV_ACCESS_LOCAL_WRITE
    perform(transfer(Op.SEND, 0, write), transfer(Op.WRITE, 0, write | e.IBV_ACCESS_REMOTE_WRITE),
            transfer(Op.READ, write, e.IBV_ACCESS_REMOTE_READ),
            transfer(Op.FETCH_ADD, write, write | e.IBV_ACCESS_REMOTE_ATOMIC))
