"""`make_openenv_app`: a task as an OpenEnv server, which trainers reach over a WebSocket."""

from base64 import b64encode
from functools import partial
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, Unpack

from fastapi import FastAPI
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from harness.envs.draws import Draws, DrawSettings
from harness.envs.gymnasium_env import TaskEnv
from harness.envs.rollout import ChatMessage, ImagePart, TextPart

_ONE_AT_A_TIME = Lock()
"""Each session has a thread, but they share the renderers and the drawn documents."""


class TextAction(Action):  # type: ignore[misc]
    """A model's reply."""

    text: str


class ChatObservation(Observation):  # type: ignore[misc]
    """Chat messages as OpenAI's API takes them. `metadata` has what Gymnasium calls `info`."""

    messages: list[dict[str, object]]


class TaskSession(Environment):  # type: ignore[misc]
    """The episodes of one client."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, draws: Draws, metric: str | None) -> None:
        super().__init__()
        self._env, self._state = TaskEnv(draws, metric), State()

    @property
    def state(self) -> State:
        return self._state

    def reset(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> ChatObservation:
        with _ONE_AT_A_TIME:
            messages, info = self._env.reset(seed=seed)
        self._state = State(episode_id=episode_id)
        return ChatObservation(messages=list(map(_as_json, messages)), metadata=info)

    def step(self, action: TextAction, timeout_s: float | None = None, **kwargs: Any) -> ChatObservation:
        with _ONE_AT_A_TIME:
            messages, reward, is_over, _, info = self._env.step(action.text)
        self._state.step_count += 1
        return ChatObservation(messages=list(map(_as_json, messages)), reward=reward, done=is_over, metadata=info)


def make_openenv_app(
    task: str | Path, *, max_sessions: int = 64, metric: str | None = None, **settings: Unpack[DrawSettings]
) -> FastAPI:
    """Make an OpenEnv server of a task, for `uvicorn.run`. The other arguments are `make_env`'s."""
    new_session = partial(TaskSession, Draws(task, settings), metric)
    new_session().reset(seed=0)  # Shows a mistake now, not to the first client.
    app: FastAPI = create_fastapi_app(new_session, TextAction, ChatObservation, max_concurrent_envs=max_sessions)
    return app


def _as_json(message: ChatMessage) -> dict[str, object]:
    return {"role": message["role"], "content": list(map(_part_as_json, message["content"]))}


def _part_as_json(part: TextPart | ImagePart) -> dict[str, object]:
    if part["type"] == "text":
        return dict(part)
    part["image"].save(png := BytesIO(), "PNG")
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"}}
