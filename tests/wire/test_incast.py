"""An overflowing queue loses no byte and fails no QP."""

from incast import connect_senders, dropped, lay_out

from harness.connection import perform
from harness.transfer import KIB, MIB
from harness.work import Op


def test_incast(stack):
    senders, router, receiver = lay_out(stack, mbit=200, queue=32 * KIB)
    sides = connect_senders(stack, senders, receiver, count=8, depth=4)
    perform(*(transfer for side in sides
              for transfer in side.series([(Op.WRITE, MIB), (Op.SEND, 100 * KIB)])))
    assert dropped(router)
