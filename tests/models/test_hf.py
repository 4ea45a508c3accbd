"""SmolVLM2 with its real weights. What needs no real weights is tested on tiny models, in hf/.

Each distinct picture costs seconds, so the tests share theirs, and the model's cache encodes them once.
"""

import json
import re
import subprocess
import sys

import PIL.Image
import pytest

from harness.api import Message, Text
from harness.api.messages import open_image, open_video
from harness.media.sampling import Sampling
from tests.models.hf.support import ask, load, request
from tests.support import SMOL_VLM, write_video, write_yaml

pytestmark = pytest.mark.hf

UNSPLIT = {"do_image_splitting": False}
QUESTION = "What color is this image? Answer with one word."


@pytest.fixture(scope="module")
def model():
    return load(SMOL_VLM, dtype="float32", processor_kwargs=UNSPLIT)


def picture(folder, colour):
    PIL.Image.new("RGB", (96, 64), colour).save(folder / f"{colour}.png")
    return open_image(folder / f"{colour}.png")


def test_the_real_model_sees_each_image_of_a_batch_and_of_a_conversation(model, tmp_path):
    first = request(picture(tmp_path, "blue"), QUESTION)
    earlier = (*first.messages, Message("assistant", (Text("Blue."),)))
    blue, green = ask(model, first, request(picture(tmp_path, "green"), QUESTION, before=earlier))
    assert [reply.text.lower().strip(".") for reply in (blue, green)] == ["blue", "green"]
    assert (blue.finish_reason, blue.usage.input_tokens < green.usage.input_tokens) == ("stop", True)


@pytest.mark.slow
def test_greedy_replies_equal_those_of_plain_generate(model, tmp_path):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor, blue = AutoProcessor.from_pretrained(SMOL_VLM, **UNSPLIT), picture(tmp_path, "blue")
    content = [{"type": "image", "image": blue.load()}, {"type": "text", "text": "Describe it."}]
    options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
    inputs = processor.apply_chat_template([{"role": "user", "content": content}], **options)
    tokens = AutoModelForImageTextToText.from_pretrained(SMOL_VLM).generate(**inputs, max_new_tokens=8)
    expected = processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
    # The second time at the latest, the picture and the start of the prompt come from the caches.
    assert [ask(model, request(blue, "Describe it."))[0].text for _ in range(2)] == [expected] * 2


@pytest.mark.slow
def test_a_shell_games_hundred_frames_leave_room_for_a_reply(model, tmp_path):
    video = open_video(write_video(tmp_path / "clip.mp4", frames=372, fps=30), Sampling(fps=8))
    with model._engine.caches.resizing():
        prompt = model._engine.fitter.fit(request(video, "Which cup contains the ball?", max_gen_toks=2048))
    (sent,) = prompt.conversation.clips
    assert (len(video.times), sent.times[0], sent.times[-1]) == (100, 0, video.times[-1])
    assert (
        85 <= len(sent.times) == model._engine.encoder.processor.decode(prompt.inputs["input_ids"][0]).count("Frame ")
    )
    assert 1024 <= prompt.budget == 8192 - prompt.length


def test_a_hub_model_is_pinned_to_its_commit(model):
    assert re.fullmatch("[0-9a-f]{40}", model.identity()["revision"])


@pytest.mark.slow
@pytest.mark.blender
def test_the_main_job_runs_and_a_second_run_loads_no_model(workdir):
    # Two attempts and a test take every path that ten do.
    short_vre = {"task": "vre", "environment": {"type": "hidden_rule", "checkpoints": [2]}}
    job = write_yaml(workdir / "job.yaml", {"group": "job", "task": ["vet_cup", short_vre]})
    command = [sys.executable, "-X", "importtime", "-m", "harness", "run", "--tasks", job, "--limit", "1"]
    command += ["--model", "hf", "--model_args", f"pretrained={SMOL_VLM},processor_kwargs={json.dumps(UNSPLIT)}"]
    command += ["--video_args", "max_frames=3", "--gen_kwargs", "max_gen_toks=8"]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr[-2000:]
    assert first.stdout == second.stdout
    assert [bool(re.search(r"\| +torch$", run.stderr, re.MULTILINE)) for run in (first, second)] == [True, False]
    folder = workdir / "results" / SMOL_VLM.replace("/", "__")
    line = json.loads(min(folder.glob("samples_vet_cup_*")).read_text())
    (sent,) = line["requests"]
    assert sent["messages"][0]["parts"][0]["indices"] == [0, 185, 371]
    assert sent["reply"]["usage"]["input_tokens"] > 3 * 64
