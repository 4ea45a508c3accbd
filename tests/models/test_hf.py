import json
import re
import shutil
import subprocess
import sys

import PIL.Image
import pytest

from harness.api import Message, Request, Text, UsageError
from harness.media.image import open_image
from harness.media.sampling import Sampling
from harness.media.video import open_video
from harness.models.hf.model import HFModel
from tests.support import SMOL_VLM, write_task, write_video

pytestmark = pytest.mark.hf

UNSPLIT = {"do_image_splitting": False}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    from tests.models.tiny import save_llava, save_qwen3_vl

    return {
        "qwen": save_qwen3_vl(tmp_path_factory.mktemp("qwen")),
        "llava": save_llava(tmp_path_factory.mktemp("llava")),
    }


@pytest.fixture(scope="module")
def models(checkpoints):
    tiny = {name: HFModel(pretrained=str(folder)) for name, folder in checkpoints.items()}
    return tiny | {"smol": HFModel(pretrained=SMOL_VLM, dtype="float32", processor_kwargs=UNSPLIT)}


@pytest.fixture
def picture(tmp_path):
    def make(colour):
        PIL.Image.new("RGB", (96, 64), colour).save(tmp_path / f"{colour}.png")
        return open_image(tmp_path / f"{colour}.png")

    return make


@pytest.fixture
def clip(tmp_path):
    def make(times):
        return open_video(write_video(tmp_path / f"{times[-1]}.mp4", times=times), Sampling())

    return make


def request(*parts, before=(), seed=0, **settings):
    message = Message("user", tuple(Text(part) if isinstance(part, str) else part for part in parts))
    defaults = {"max_gen_toks": 8, "until": [], "do_sample": False}
    return Request(messages=(*before, message), generation_kwargs=defaults | settings, seed=seed)


def ask(model, *requests):
    return [reply for _, reply in sorted(model.generate(requests))]


def prompt_of(checkpoint, *parts):
    from transformers import AutoProcessor

    from harness.models.hf.inputs import encode

    processor = AutoProcessor.from_pretrained(checkpoint)
    return processor.decode(encode(processor, [request(*parts)], {})["input_ids"][0])


def test_the_real_model_sees_each_image_of_a_batch_and_of_a_conversation(models, picture):
    question = "What color is this image? Answer with one word."
    earlier = (request(picture("red"), question).messages[0], Message("assistant", (Text("Red."),)))
    red, blue, green = ask(
        models["smol"],
        request(picture("red"), question),
        request(picture("blue"), "Look closely at the picture above, and take your time. " + question),
        request(picture("green"), question, before=earlier),
    )
    assert [reply.text.lower().strip(".") for reply in (red, blue, green)] == ["red", "blue", "green"]
    assert (red.finish_reason, red.usage.input_tokens < blue.usage.input_tokens) == ("stop", True)


@pytest.mark.parametrize("name", ["smol", "qwen", "llava"])
def test_a_mixed_batch_equals_single_calls(models, picture, clip, name):
    requests = [
        request(picture("red"), "Describe it."),
        request(clip([0, 1]), "What happens?"),
        request("Count to ten, slowly, and then tell me a story."),
        request(picture("blue"), "and", picture("green"), "Compare the two pictures, in as much detail as you can."),
        request(clip([0, 1, 3]), "What happens in this somewhat longer video?"),
        request("Hello"),
    ]
    alone = [ask(models[name], one)[0] for one in requests]
    assert [reply.error for reply in alone] == [None] * 6
    assert len({reply.text for reply in alone}) > 3
    assert ask(models[name], *requests) == alone


def test_sampling_and_penalties_depend_on_the_seed_and_not_on_the_batch(models):
    settings = {"do_sample": True, "temperature": 2, "top_k": 50, "top_p": 0.99, "repetition_penalty": 1.5}
    requests = [request(text, seed=seed, **settings) for seed, text in enumerate(["Hi", "Hi", "A longer prompt"])]
    alone = [ask(models["qwen"], one)[0] for one in requests]
    assert ask(models["qwen"], *requests) == alone
    assert alone[0].text != alone[1].text


def test_greedy_replies_equal_those_of_plain_generate(models, picture):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor = AutoProcessor.from_pretrained(SMOL_VLM, **UNSPLIT)
    content = [{"type": "image", "image": picture("red").load()}, {"type": "text", "text": "Describe it."}]
    options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
    inputs = processor.apply_chat_template([{"role": "user", "content": content}], **options)
    tokens = AutoModelForImageTextToText.from_pretrained(SMOL_VLM).generate(**inputs, max_new_tokens=8)
    expected = processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
    assert ask(models["smol"], request(picture("red"), "Describe it."))[0].text == expected


def test_every_frame_arrives_with_its_true_time(checkpoints, clip):
    video = clip([0, 0.2, 7, 9, 61.5, 62.5])
    assert re.findall(r"Frame from (\S+):", prompt_of(SMOL_VLM, video)) == [
        *("00:00", "00:00", "00:07", "00:09", "01:01", "01:02")
    ]
    # Qwen3-VL merges frames in pairs.
    assert re.findall(r"<([\d.]+) seconds>", prompt_of(checkpoints["qwen"], video)) == ["0.1", "8.0", "62.0"]
    assert re.findall(r"at (\S+) s:<image>", prompt_of(checkpoints["llava"], video)) == [
        f"{t:.2f}" for t in video.times
    ]


def test_the_processors_own_cap_does_not_thin_the_frames(clip):
    assert prompt_of(SMOL_VLM, clip([index / 10 for index in range(70)])).count("Frame from") == 70


def test_the_token_cap_and_stop_strings(models):
    story = "Write a long story about a dog."
    (cut,) = ask(models["smol"], request(story))
    assert (cut.finish_reason, cut.usage.output_tokens) == ("length", 8)
    stop = cut.text[9:16]
    (stopped,) = ask(models["smol"], request(story, until=["never said", stop]))
    assert (stopped.finish_reason, stopped.text) == ("stop", cut.text[:9].strip())


def test_a_prompt_too_long_fails_alone_and_a_full_context_truncates(models):
    long, full, short = ask(models["llava"], request("x" * 5000), request("x" * 4076), request("x"))
    assert "context holds 4,096" in long.error
    assert (full.finish_reason, full.usage.input_tokens + full.usage.output_tokens) == ("length", 4096)
    assert short.error is None


def test_control_tokens_in_text_stay_text(models, picture):
    (plain,) = ask(models["llava"], request(picture("red"), "[image] [.end.]"))
    (marked,) = ask(models["llava"], request(picture("red"), "<image> <|end|>"))
    assert (marked.error, marked.usage.input_tokens) == (None, plain.usage.input_tokens)


def test_identity_follows_the_weights_and_settings_but_not_the_place(checkpoints, tmp_path):
    def identity(folder, **options):
        return HFModel(pretrained=str(folder), **options).identity()

    copy = shutil.copytree(checkpoints["llava"], tmp_path / "copy")
    original = identity(checkpoints["llava"])
    assert identity(copy, batch_size=4, device="cpu") == original
    assert identity(copy, dtype="bfloat16") != original != identity(copy, processor_kwargs=UNSPLIT)
    weights = copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    assert identity(copy) != original
    assert re.fullmatch("[0-9a-f]{40}", identity(SMOL_VLM)["revision"])


def test_dtype_reaches_the_model(checkpoints, picture):
    model = HFModel(pretrained=str(checkpoints["qwen"]), dtype="bfloat16", device="cpu")
    assert ask(model, request(picture("red"), "Hi"))[0].error is None
    assert str(model._engine.model.dtype) == "torch.bfloat16"


def test_missing_weights_are_an_error(checkpoints, tmp_path):
    copy = shutil.copytree(checkpoints["llava"], tmp_path / "copy")
    config = json.loads((copy / "config.json").read_text())
    config["text_config"]["num_hidden_layers"] += 1
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(UsageError, match="would be random"):
        ask(HFModel(pretrained=str(copy)), request("Hi"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-a", f"pretrained={SMOL_VLM},processor_kwargs={{do_image_spliting:false}}"], "mean 'do_image_splitting'"),
        (["-a", f"pretrained={SMOL_VLM}", "--gen_kwargs", "num_beams=4"], "Unknown key for hf 'num_beams'"),
        (["-a", f"pretrained={SMOL_VLM}", "--device", "gpu"], "--device: Can't use 'gpu'"),
        (["-a", "pretrained=./no/such/folder"], "is not a folder"),
        (["-a", "pretrained=."], "has no config.json"),
    ],
)
def test_wrong_arguments_stop_before_the_weights_load(cli, workdir, arguments, message):
    done = cli("run", "--tasks", write_task(workdir), *arguments)
    assert done.status == 2
    assert message in done.err
    assert "Loading" not in done.err


@pytest.mark.blender
def test_the_main_job_runs_and_a_second_run_loads_no_model(workdir):
    command = [sys.executable, "-X", "importtime", "-m", "harness", "run", "--tasks", "vet_cup,vre", "--limit", "1"]
    command += ["--model", "hf", "--model_args", f"pretrained={SMOL_VLM},processor_kwargs={json.dumps(UNSPLIT)}"]
    command += ["--video_args", "max_frames=4", "--gen_kwargs", "max_gen_toks=8"]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr[-2000:]
    assert first.stdout == second.stdout
    assert [bool(re.search(r"\| +torch$", run.stderr, re.MULTILINE)) for run in (first, second)] == [True, False]
    folder = workdir / "results" / SMOL_VLM.replace("/", "__")
    line = json.loads(min(folder.glob("samples_vet_cup_*")).read_text())
    (sent,) = line["requests"]
    assert sent["messages"][0]["parts"][0]["indices"] == [0, 124, 247, 371]
    assert sent["reply"]["usage"]["input_tokens"] > 4 * 64
