"""The OpenEnv server, with OpenEnv's own client over a socket."""

import socket
from base64 import b64decode
from io import BytesIO
from threading import Thread

import pytest
import uvicorn
from PIL import Image

import harness

pytestmark = [pytest.mark.openenv, pytest.mark.games, pytest.mark.slow]

GAME = "vs_tic_tac_toe_decision"


def pictures(messages):
    parts = [part for message in messages for part in message["content"] if part["type"] != "text"]
    return [
        part.get("image") or Image.open(BytesIO(b64decode(part["image_url"]["url"].split(",")[1]))) for part in parts
    ]


@pytest.fixture
def url():
    server = uvicorn.Server(uvicorn.Config(harness.make_openenv_app(GAME), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        (thread := Thread(target=server.run, args=([listening],))).start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def test_two_sessions_at_once_each_see_and_earn_what_make_env_gives(url):
    from openenv import GenericEnvClient

    with (
        GenericEnvClient(base_url=url).sync() as first,
        GenericEnvClient(base_url=url).sync() as second,
    ):
        playing = {client: harness.make_env(GAME) for client in (first, second)}
        for seed, (client, env) in enumerate(playing.items()):
            (sent,), (local,) = (
                pictures(client.reset(seed=seed).observation["messages"]),
                pictures(env.reset(seed=seed)[0]),
            )
            assert sent.tobytes() == local.tobytes()
        rewards = []
        while playing:
            for client, env in list(playing.items()):
                reply = env.oracle_reply() if client is first else "I pass."
                result, (_, reward, terminated, _, info) = client.step({"text": reply}), env.step(reply)
                assert (result.reward, result.done, result.observation["metadata"]) == (reward, terminated, info)
                if terminated:
                    rewards.append(info["reward_parts"]["format"])
                    del playing[client]
        assert sorted(rewards) == [0, 1]
