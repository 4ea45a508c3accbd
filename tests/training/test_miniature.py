import json
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.config.overrides import Overrides
from harness.config.selection import select
from harness.models.hf.settings import find_family
from harness.suites.vet.documents import plan_of
from harness.task.task import Task
from harness.training.games import Dealer
from harness.training.miniature.__main__ import SETTINGS, main
from tests.support import table_rows, write_yaml
from tests.training.support import recipe, record_of, rows_of, text_in

pytestmark = [pytest.mark.hf, pytest.mark.slow]

STAGES = ("tracking", "sgcot", "direct")


def routes_of(plans):
    return {tuple(map(frozenset, plan.swaps)) for plan in plans}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    """The shipped settings, for a few steps, and with a context that soon ends an untrained model's replies."""
    folder = tmp_path_factory.mktemp("miniature")
    for stage in STAGES:
        few = {"samples": {"vet_cup_mini": 6}, "max_steps": 3, "batch_size": 2, "held_out": 2}
        few["task_overrides"] = {"doc_source.scene": 0, "doc_source.speed": 1}  # Each scene takes seconds to render.
        few["text_share"] = 0.34 if stage == "tracking" else None
        write_yaml(folder / f"{stage}.yaml", {"include": str(SETTINGS / f"{stage}.yaml"), **few})
    sizes = yaml.safe_load((SETTINGS / "model.yaml").read_text())
    sizes["config"]["text_config"] |= {"num_hidden_layers": 1, "max_position_embeddings": 192}
    write_yaml(folder / "model.yaml", sizes)
    return ["--settings", str(folder), "--limit", "1", "--seed", "7", "--output_dir", str(folder / "out")]


@pytest.fixture(scope="module")
def finished(arguments):
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as printed:
        patch.setenv("ACCELERATE_USE_CPU", "true")
        assert main(arguments) == 0
    return Path(arguments[-1]), printed.getvalue()


@pytest.mark.blender
def test_it_ends_with_the_table_and_the_plot(finished):
    folder, printed = finished
    rows = table_rows(printed[printed.index("|Recipe") :])
    videos = ["5 swaps", "6 swaps", "7 swaps", "8 swaps", "Unseen scenes"]
    expected = [(stage, kind, "1") for stage in ("sgcot", "direct") for kind in videos]
    assert [(row["Recipe"], row["Videos"], row["n"]) for row in rows] == expected
    assert {record_of(folder / stage)["recipe"]["seed"] for stage in STAGES} == {7}
    assert (folder / "accuracy.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.blender
def test_each_model_is_asked_as_it_was_trained(finished):
    folder, _ = finished
    for stage in ("sgcot", "direct"):
        (samples,) = folder.glob(f"test/*{stage}/samples_vet_cup_mini_2*")
        (message,) = json.loads(samples.read_text())["requests"][0]["messages"]
        video, question = message["parts"]
        assert (len(video["times"]), question["text"]) == (50, text_in(rows_of(folder / stage / "train.jsonl")[0][0]))


@pytest.mark.blender
def test_tracking_has_no_answers_sgcot_has_no_videos_and_direct_has_its_base(finished):
    folder, _ = finished
    tracking, sgcot, direct = (rows_of(folder / stage / "train.jsonl") for stage in STAGES)
    assert all(text_in(reply).endswith("</tracks>") for _, reply in tracking)
    assert all("</tracks> Answer: " in text_in(reply) for _, reply in sgcot)
    videos = [[prompt["content"][0].get("video") for prompt, _ in rows] for rows in (tracking, sgcot, direct)]
    assert videos[0] == [None, None, *videos[2][2:]]
    assert not any(videos[1])
    assert record_of(folder / "sgcot")["base"] == record_of(folder / "direct")["base"]


@pytest.mark.blender
def test_without_an_adapter_vision_and_the_output_layer_learn_each_at_its_own_rate(finished):
    from safetensors.torch import load_file

    blank, trained = (load_file(finished[0] / stage / "model.safetensors") for stage in ("blank", "tracking"))
    assert blank.keys() == trained.keys()
    settings = record_of(finished[0] / "tracking")["recipe"]
    for part, rate in {"patch_embedding.bias": "vision_learning_rate", "lm_head": "learning_rate"}.items():
        (name,) = (name for name in blank if part in name)
        # Adam moves a weight by at most about the rate, and the three steps have 0, 1 and 0.5 of the peak.
        assert (blank[name] - trained[name]).abs().max().item() == pytest.approx(1.5 * settings[rate], rel=0.1)


@pytest.mark.blender
def test_the_same_command_again_trains_nothing(finished, arguments, capsys):
    assert main(arguments) == 0
    assert capsys.readouterr().err.count("is already trained") == len(STAGES)


@pytest.mark.blender
def test_another_model_needs_another_folder(finished, arguments, capsys):
    assert main(arguments[2:]) == 2
    assert "was built from another model.yaml" in capsys.readouterr().err


def test_settings_that_are_not_there_are_refused(workdir, capsys):
    assert main(["--settings", "nowhere"]) == 2
    assert "must be a folder with one or more of model.yaml" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["tracking", "direct"])
def test_molmo2s_defaults_leave_the_miniature_each_frame_once_in_training_and_in_evaluation(stage):
    defaults, times = find_family("molmo2").video, [index / 4 for index in range(50)]
    (game,) = Dealer(recipe(str(SETTINGS / f"{stage}.yaml")), defaults).deal("training", {"vet_cup_mini": 1})
    evaluated = Task(select(["vet_cup_mini"]).tasks["vet_cup_mini"], Overrides(video_defaults=defaults))
    assert game.task.sampling == evaluated.sampling
    assert evaluated.sampling.choose(times) == tuple(range(50))


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_trains_or_is_checked_on_the_tests_48_series(stage):
    task = Task(select(["vet_cup_mini"]).tasks["vet_cup_mini"], Overrides())
    tested = routes_of(plan_of(task.source.doc(index)) for index in task.doc_ids())
    shipped = recipe(str(SETTINGS / f"{stage}.yaml"))
    dealer = Dealer(shipped)
    trained = routes_of(game.plan for game in dealer.deal("training", shipped.samples))
    checked = routes_of(game.plan for game in dealer.deal("the held-out check", {"vet_cup_mini": shipped.held_out}))
    assert len(tested) == 48
    assert {len(route) for route in trained} == {1, 2, 3, 4, 5}
    assert len(tested | trained | checked) == len(tested) + len(trained) + len(checked)


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_has_a_scene_of_validation_or_the_test(stage):
    def plans(name):
        (spec,) = select([name]).tasks.values()
        return [plan_of(Task(spec, Overrides()).source.doc(index)) for index in range(4)]

    shipped = recipe(str(SETTINGS / f"{stage}.yaml"))
    trained = [game.plan for game in Dealer(shipped).deal("training", {"vet_cup_mini": 200})]
    sets = trained, plans(str(SETTINGS.with_name("validation_scenes.yaml"))), plans("vet_cup_mini_unseen")
    looks = [{plan.appearance for plan in plans} for plans in sets]
    assert ([len(part) for part in looks], len(set().union(*looks))) == ([32, 4, 4], 40)


def test_the_control_gets_the_games_of_tracking_and_more_steps_than_sgcot():
    tracking, sgcot, direct = (recipe(str(SETTINGS / f"{stage}.yaml")) for stage in STAGES)
    for key in ("samples", "task_overrides", "video", "seed"):
        assert getattr(direct, key) == getattr(tracking, key)
    assert direct.max_steps * direct.batch_size > sgcot.epochs * sgcot.samples["vet_cup_mini"]


@pytest.fixture(scope="module")
def tokenizer():
    from harness.training.miniature.blank_model import new_tokenizer

    return new_tokenizer(['<tracks coords="0.0 1 222 520;0.5 1 196 316">the cup</tracks> Answer: left.'])


def test_a_point_is_three_tokens(tokenizer):
    assert [tokenizer.decode(token) for token in tokenizer.encode(";0.5 1 222 316")] == [";0.5 1", " 222", " 316"]


def test_a_frame_and_its_point_have_one_token_for_their_time(tokenizer):
    frames = tokenizer.encode("0.0 <frame_start><im_patch><frame_end> 0.5 <frame_start><im_patch><frame_end>")
    assert [tokenizer.decode(token) for token in frames] == ["0.0 1", "<im_patch>", ";0.5 1", "<im_patch>"]


@given(st.text())
def test_any_text_survives_the_tokenizer(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode(text)) == text
