"""Two ranks in one process, on a real store."""

import time
from contextlib import closing

import pytest

from harness.run import channel
from harness.run.channel import Channel, RankLostError
from harness.run.distributed import RemoteStore

pytestmark = [pytest.mark.hf, pytest.mark.slow]


@pytest.fixture
def store():
    from torch.distributed import TCPStore

    return TCPStore("127.0.0.1", 0, is_master=True)


@pytest.fixture
def ends(store):
    with closing(Channel(store, 0, 1)) as leader, closing(Channel(store.clone(), 1, 0)) as follower:
        yield leader, follower


def test_messages_of_any_size_arrive_in_order_even_after_their_sender_has_closed(ends):
    messages = [{"text": "é\n\ud800"}, "x" * 2**24, None, "x" * (channel._PART_BYTES - 2)]
    for message in messages:
        ends[1].send(message)
    ends[1].close()
    assert [ends[0].receive() for _ in messages] == messages
    for _ in range(2):
        with pytest.raises(RankLostError, match="Rank 0 lost rank 1"):
            ends[0].receive()


def test_a_rank_with_nothing_to_say_is_not_lost(ends, monkeypatch):
    monkeypatch.setattr(channel, "SILENT_SECONDS", 3)
    time.sleep(5)
    ends[0].send("still here")
    assert ends[1].receive() == "still here"


def test_a_rank_that_was_given_up_learns_so_when_it_wakes(store, monkeypatch):
    monkeypatch.setattr(channel, "SILENT_SECONDS", 0)
    with closing(Channel(store, 0, 1)) as leader, pytest.raises(RankLostError):
        leader.receive()
    monkeypatch.setattr(channel, "SILENT_SECONDS", 10**6)
    with closing(Channel(store.clone(), 1, 0)) as follower, pytest.raises(RankLostError):
        follower.receive()


def test_the_answer_to_an_interrupted_call_is_not_given_to_the_next(ends, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    remote = RemoteStore(ends[1], None)
    with monkeypatch.context() as patch:
        patch.setattr(ends[1], "receive", interrupt)
        with pytest.raises(KeyboardInterrupt):
            remote.find("episode", "first")
    for call_id, result in enumerate(["first", "second"]):
        ends[0].send({"id": call_id, "result": result})
    assert remote.find("episode", "second") == "second"
