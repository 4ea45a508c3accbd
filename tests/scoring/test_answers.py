"""The search for the final answer, which every reader shares, and what each makes of real replies' habits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import simple_evaluate
from harness.api import Reply
from harness.config.options import split_question, without_letters
from harness.scoring.actions import read_action
from harness.scoring.choice import Options, read_choice
from harness.scoring.json_answers import read_json
from harness.scoring.numbers import read_integers, read_number
from harness.suites.vre.replies import read_actions
from tests.support import Scripted, write_task

FRUIT = ["pear", "plum", "lime", "fig"]
READERS = [
    (lambda text: read_choice(text, FRUIT), "A", "C", "C"),
    (read_number, "4", "17", 17),
    (read_integers, "4, 4", "1, -2", [1, -2]),
    (lambda text: read_action(Reply(text), ["<UP>", "<DOWN>"]).action, "UP", "DOWN", "<DOWN>"),
    (lambda text: read_actions(text, {"A": "A", "B": "B"}, 3).actions, "A", "B, A", ("B", "A")),
    (lambda text: read_json(Reply(text).answer), "[4]", "[1, 2]", [1, 2]),
]
FORMS = [
    *("Final answer: {}", "**Final Answer:** {}", "$\\boxed{{{}}}$", "\\fbox{{{}}}", "<answer>\n{}\n</answer>"),
    "<|begin_of_box|>{}<|end_of_box|>",
]


@given(st.sampled_from(READERS), st.sampled_from(FORMS), st.sampled_from(["other", "possible", "wrong", "not"]))
def test_every_reader_finds_the_same_final_answer(reader, form, last_word):
    read, draft, final, value = reader
    assert read(f"[THINK]{form.format(draft)}[/THINK]That one is {last_word}\n{form.format(final)}") == value


@given(
    st.sampled_from(READERS[:3]),
    st.sampled_from(["I first thought the answer is {}", "Some may think the answer is {}", "Answer: {}"]),
    st.sampled_from([". However, it's {}.", "\nBut it is {}.", ". Yet it must be {}.", ". But the lid moved, so {}."]),
)
def test_a_contrast_puts_an_answer_in_doubt_only_if_it_asserts_another(reader, statement, contrast):
    read, draft, final, value = reader
    assert read(statement.format(draft) + contrast.format(final)) is None
    assert read(statement.format(final) + contrast.format(final)) == value


def test_an_action_that_is_taken_back_is_not_played():
    assert read_action(Reply("Action: UP\nWait, that is wrong."), ["<UP>", "<DOWN>"]).verdict == "unparsed"


def test_a_citation_is_no_part_of_a_list():
    assert read_integers("POINTS: 4, 0, 2 [1]") == [4, 0, 2]


@pytest.mark.parametrize(
    "reply",
    [
        "I thought the answer is A, but that is wrong. Answer: C",
        "The answer is A, but that is wrong. It is C.",
        "Answer: A. No, it is C.",
        "The answer is A? No. It is C.",
        "Answer: A\nSorry, I meant C.",
        "\\boxed{A}. Wait, it's C.",
        "The answer is not A, it is C.",
        "A is also possible Answer: C",
        "Answer: C\nThe second best answer is A. The least likely answer is B.",
        "The answer is C. However, if the peel is off, it is A.",
        "The answer is C, but the pear looks riper.",
        *("<REASONING>Answer: A</REASONING>C", "[think]Answer: A[/think]C", "<Think>Answer: A</Think>C"),
        "A is not ripe so the answer is C",
        "The only possible answer is C",
        "Answer: C\n\nThe answer is based on the plum's colour.",
        "The fruit is C. lime. You see it when the lid comes off.",
        "The fruit is a lime. This is evident from its skin, which no plum has.",
        "Sentence C: lime\n\nA plum would be darker.",
        "The best caption for the clip is:\n\n**Caption C: lime**\n\nNo pear appears.",
        "Option 3",
        "C fits better than A.",
        *(
            "A不对\uff0c答案是C。",
            "故选C",
            "答案是C选项",
            "\uff23",
            "正解は「C」です",
            "정답은 C입니다.",
            "सही उत्तर C है",
        ),
        *("A ist falsch. Die richtige Antwort lautet: C", "La réponse est C.", "La respuesta correcta es C."),
        *("A resposta é C.", "La risposta è C.", "Het antwoord is C", "Ответ: C", "Jawabannya adalah C", "Cevap: C"),
        *("Đáp án là C", "الإجابة هي C"),
    ],
)
def test_the_option_that_is_meant(reply):
    assert read_choice(reply, FRUIT) == "C"


@pytest.mark.parametrize(
    "reply",
    [
        *("The answer is A, but that is wrong.", "Answer: A. No, that is wrong.", "Answer: A\nAnswer: unknown"),
        *("The answer is A? No.", "The answer is A. Wait, no.", "The answer is A. However, C is correct."),
        *("Answer: C. The other fruit is actually plum.", "Answer: C. Is the other a fig? No. It is plum."),
        "Some may think the answer is A, but it is C.",
        "Suppose the answer is A. It would be brown. Therefore C.",
        *("Option A is too sweet.", "(A) is too sweet.", "Consider (A) first. The lid moves.", "3", "Option 7"),
        *("The best options are B. plum and D. fig.", "Answer: A\nIf it is green, Answer: C"),
        *("选项A不对", "答案不是A", "答案是A或B", "错误答案是A", "答案是A。不对\uff0c应该是C。", "Aは間違いです。"),
        *("Option A est fausse.", "Die Antwort ist A oder B", "A bola está na mesa.", "Вариант A неверен."),
    ],
)
def test_an_option_that_is_only_mentioned(reply):
    assert read_choice(reply, FRUIT) is None


@given(st.permutations("ABCD"), st.integers(0, 3), st.sampled_from(["{}. {}", "({}) {}", "{}: {}", "Answer: {}) {}"]))
def test_a_label_with_its_own_text_when_the_options_are_letters(choices, index, form):
    assert read_choice(form.format("ABCD"[index], choices[index]), choices) == "ABCD"[index]


@pytest.mark.parametrize(
    ("choices", "first", "reply", "letter"),
    [
        *((FRUIT, 1, reply, "C") for reply in ("3", "3. lime", "Answer: (3)", "The answer is 3, as it is green.")),
        *((FRUIT, 1, reply, None) for reply in ("5", "I see 3 leaves.", "1. Look.\n2. Think.", "Answer: 1 or 2")),
        (FRUIT, 0, "Option 1", "B"),
        (["2", "3", "1"], 1, "2", None),
        (["2", "3", "1"], 1, "2. 3", "B"),
    ],
)
def test_a_number_is_a_label_where_the_prompt_numbers_the_options(choices, first, reply, letter):
    prompt = "\n".join(f"{number}. {text}" for number, text in enumerate(choices, first))
    assert Options(choices, prompt).read(reply) == letter


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("Answer: 9\n\nHow I got the answer:\n1. Find the cups.\n2. Add them.", 9),
        ("I count 9 cups.\n\n1. Look left.\n2. Look right.", 9),
        ("The tallest bar is **9**.\n\nThe others:\n* oak: 4\n* elm: 2", 9),
        ("There are **9** bars over 50. A score of 50 is a pass.", 9),
        ("The gap is 9.\n\n| a | 1 |\n| b | 10 |", 9),
        ("Answer:\n1. Look.\n2. Count.\nSo there are 9.", 9),
        ("#### 1. Count\nThere are 9.", 9),
        ("The two trees are 9 metres apart.", 9),
        ("答案是9。", 9),
        ("There are 9 cups [1].", 9),
        ("Answer: 9 metres (see frame 12)", 9),
        ("The answer is 9. However, frame 12 is dark.", 9),
        ("Answer: 9. Actually, 3 are red.", None),
        ("Sorry, I only got 1 image.", None),
        ("There are 9 cups. The first has 2 handles.", None),
        ("There are **4** red and 5 blue. That makes 9.", None),
        ("Answer: 9. Actually, 3 of them are red.", None),
        ("To find f(0) I need the graph. It is not possible to say.", None),
        ("f(x) = x + 3\nThe final integer answer is: \u221e", None),
        ("It is **2.1x10^5** N.", None),
        *((reply, None) for reply in ("1. Look.\n2. Count.", "Answer: more than 9", "答案是9万", "Es sind nicht 9.")),
    ],
)
def test_the_number_that_is_meant(reply, number):
    assert read_number(reply) == number


@pytest.mark.parametrize("ending", [" [2]", "\n\nAs in [2].", "\n\n[2] Smith", " [1][2]", "\nSource: [2]", " [see](x)"])
def test_a_citation_is_not_the_json_answer(ending):
    assert read_json('{"cups": 3}' + ending) == {"cups": 3}


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        *(
            (reply, [2])
            for reply in ("[2]", "The list is [2].", "```json\n[2]\n```", '<answer>[2]</answer> not {"a": 1}')
        ),
        ("Answer: [4, 5], as in [2]", [4, 5]),
        ("Answer: [4, 5]\nBoth lie in [0, 1000].", [4, 5]),
        ("The format is [0, 0].\n\n[4, 5]", [4, 5]),
        ("[4, 5]. Wait, that results in [2, 3]", None),
        *((reply, None) for reply in ("The sky is blue [2].", "[4, 5]. Wait, only [2]", "[" * 5000)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_short_list_may_be_the_json_answer(reply, value):
    assert read_json(reply) == value


@given(
    st.lists(st.sampled_from([*FRUIT, "A dog sits.", "7", "3.5 m"]), min_size=2, max_size=4),
    st.sampled_from(["Caption {}: ", "Option {}. ", "Sentence {}) ", "({}) ", "{}. ", "{}\u3001", "\uff08{}\uff09"]),
    st.sampled_from(["ABCD", "1234", "0123"]),
)
def test_labels_of_real_data_sets(options, label, names):
    labelled = [label.format(name) + option for name, option in zip(names, options, strict=False)]
    assert without_letters(labelled) == options
    assert split_question("\n".join(["Which caption?", *labelled])) == ("Which caption?", tuple(options), "")


@pytest.mark.parametrize(
    ("text", "stem"),
    [
        ("Which?\nClaim A: x\nClaim B: y", "Which?"),
        ("Which? Option 1: x Option 2: y", "Which?"),
        ("Which image (A) x (B) y", "Which image"),
        ("1. It fell.\n2. It rose.\nA. x\nB. y", "1. It fell.\n2. It rose."),
        ("Statement A: p\nStatement B: q\nWhich? (A) x (B) y", "Statement A: p\nStatement B: q\nWhich?"),
    ],
)
def test_where_the_stem_ends(text, stem):
    assert split_question(text) == (stem, ("x", "y"), "")


def captions(folder, question, answer):
    keys = {"doc_to_text": "question", "doc_to_choice": "question", "choices": {"lettered": True}}
    return write_task(folder, [{"question": question, "answer": answer}], **keys)


@pytest.mark.parametrize(("reply", "score"), [("2", 1), ("Option 2", 1), ("Option 1: It rises.", 0)])
def test_numbered_options_are_asked_as_written_and_scored(tmp_path, reply, score):
    task = captions(tmp_path, "Which?\nOption 1: It rises.\nOption 2: It falls.", "Option 2: It falls.")
    assert simple_evaluate(Scripted(reply), tasks=[task], output_path=tmp_path)["summary"]["quiz"]["score"] == score


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        ("Which? Plan A: x Plan B: y", "'Plan' may be part of each label"),
        ("Which?\nCaption A: x\nSentence B: y", "different words"),
        ("Which?\n1. x\n2. y\n4. z", "skip 3"),
        ("Is it 1.5 or 2.5?", "Expected options"),
    ],
)
def test_validate_reports_options_that_cannot_be_split(cli, workdir, question, fault):
    result = cli("validate", "--tasks", captions(workdir, question, "A"))
    assert (result.status != 0, fault in result.out + result.err) == (True, True)
