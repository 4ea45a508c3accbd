from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.scoring.choice import read_choice

SLOTS = ["Left", "Middle", "Right"]
COLOURS = ["red", "green", "blue", "dark blue"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Based on the clip, I choose (C).", "C"),
        ("ANSWER: $C$", "C"),
        ("**C**", "C"),
        ("(C)", "C"),
        ("c.", "C"),
        ("Answer: A. Wait, no. Answer: c", "C"),
        ("It is C, since a ball rolled left", "C"),
        ("A seems likely</think>C", "C"),
        ("<think>Answer: A</think>\n\nB", "B"),
        ("The cups move.\n\nThey stop. Answer: B", "B"),
        (r"$\boxed{\text{(B)}}$", "B"),
        (r"\boxed{<option>B>}", "B"),
        (r"\boxed{<B>}", "B"),
        (r"\boxed{B. Middle}", "B"),
        (r"\boxed{\textbf{Right}}", "C"),
        ("$$\n\\boxed{A}\n$$", "A"),
        (r"I was asked for $\boxed{<option>}$, so: $\boxed{A}$. The format was $\boxed{<option>}$.", "A"),
        (r"\boxed{C}. This answer is based on where the left cup went.", "C"),
        ("<answer>B</answer>", "B"),
        ("<|begin_of_box|>B<|end_of_box|>", "B"),
        ('<tracks coords="0.0 1 216 519">the cup</tracks> Answer: right.<|im_end|>', "C"),
        ("**Final answer:**\n\n**B**", "B"),
        ("The answer is A because the right cup is empty.", "A"),
        ("The answer is the middle cup, since the left one never moved.", "B"),
        ("The answer is not A. It is B.", "B"),
        ("The right answer is (A).", "A"),
        ("Answer: A ball is under the right cup.", "C"),
        ("The answer is a cup on the right.", "C"),
        ("(A) Left\n(B) Middle\n(C) Right\nAnswer: C", "C"),
        ("(A) Left\n(B) Middle\n(C) Right\n\nB", "B"),
        ("B\n\nThe left and right cups were swapped.", "B"),
        ("B) Middle", "B"),
        ("Option C is correct.", "C"),
        ("(A) is wrong. (B) fits.", "B"),
        ("A red ball sits under the middle cup.", "B"),
        ("It is under the rightmost cup.", "C"),
        ("It isn't on the left, but on the right.", "C"),
        ("$\\boxed{B}$\n\nNote: if the last swap were missed, the answer would be A.", "B"),
        ("The answer is (B) Middle.\n\nIf I choose A, that would be wrong.", "B"),
        ("Answer: C\nIncorrect answer: A", "C"),
        ("Consider each possible answer:\n\nA. Left - empty\nB. Middle - empty\n\nTherefore, C.", "C"),
        ("The ball is initially under cup (B). After five swaps it is under the right cup.", "C"),
        ("B. The ball was so quick that I almost chose the left.", "B"),
        ("Answer: A Left", "A"),
        ("If we follow the swaps, the answer is B.", "B"),
        ("The answer is A. Wait, I missed a swap. It's actually C.", "C"),
        ('{"final_answer": "B", "start": "(A)"}', "B"),
        ("\u25c1think\u25b7The answer is A? No.\u25c1/think\u25b7B", "B"),
        ("It began on the left. Therefore it ends up in the middle.", "B"),
    ],
)
def test_reads_what_the_reply_settles_on(reply, letter):
    assert read_choice(reply, SLOTS) == letter


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Answer: Difficult to say",
        "Answer: Can't tell",
        "I cannot answer that right now.",
        "I can't tell whether it is on the left.",
        "A ball is hidden.",
        "<think>perhaps B, but",
        "The right option is (",
        "Answer: D",
        r"\boxed{A}, no wait: \boxed{E}",
        "Answer: A or B",
        "Answer: A, B",
        r"\boxed{A/C}",
        "Answer: left or right",
        "(A) Left\n(B) Middle\n(C) Right",
        "Output your final answer (A, B, or C) in the format: $\\boxed{<option>}$.",
        "The ball starts on the left and the right cup moves.",
        "It is not B.",
        "The cup is upright.",
        "I can't tell if the answer is A.",
        "If it moved, the answer is A. If not, the answer is B.",
        "Answer: A. Hmm, no. Final answer: I don't know.",
        "Answer: B (or maybe C)",
        "answer: b/c",
        "Answer: A) Left B) Middle C) Right",
        "I'm sorry, I can't view videos. Describe it and I'll name the right cup.",
        '<tracks coords="0.0 1 216 519">the left cup</tracks>',
        "I don't think the answer is A.",
        "Answer: A is wrong, B is correct.",
        "Answer:\n(A) Left\n(B) Middle\n(C) Right",
        "The ball starts under the left cup, but I cannot determine its final position.",
        "The ball moved from the left to the center.",
        "The ball is under the third cup from the left.",
        "The left cup lifts. The cups are shuffled.",
        "You're right, I can't see the video.",
        "The left cup does not contain the ball.",
        "It is on the left.\n\n\\boxed{\\text{Cannot be determined}}",
        r"\boxed{A} or \boxed{B}",
        r"\boxed{A|B|C}",
    ],
)
def test_never_guesses(reply):
    assert read_choice(reply, SLOTS) is None


@pytest.mark.parametrize(
    ("choices", "reply", "letter"),
    [
        (COLOURS, "Answer: Difficult to say", None),
        (COLOURS, "It looks dark blue to me.", "D"),
        (COLOURS, "It looks blue to me.", "C"),
        (["yes", "no"], "Yes, I noticed it", "A"),
        (["yes", "no"], "No.", "B"),
        (["yes", "no"], "No, it is not there.", "B"),
        (["yes", "no"], "I have no idea", None),
        (["1", "2", "12", "2.5"], "I count 12.", "C"),
        (["1", "2", "12", "2.5"], "Answer: 2.5", "D"),
        (["1", "2", "12", "2.5"], "About 1.2", None),
        (["5", "-5"], "Answer: -5", "B"),
        (["0.5", "5"], ".5", None),
        (["C", "C#", "C++"], "C#", "B"),
        (["Vitamin C", "Iron", "Zinc"], "It contains vitamin C.", "A"),
        (["A dog", "A cat"], "Answer: A cat", "B"),
        (["a dog", "a cat"], "Answer: A Siamese cat", None),
        (["Yeast", "E. coli", "Moss", "Mould", "Algae"], "Answer: E. coli, as seen in the slide", "B"),
        (["1", "2", "3"], "Step 1: count the cups. There are three.", None),
        (["First from left", "Second from left"], "It is under the second from left.", "B"),
        (["1", "2", "3"], r"\boxed{\frac{1}{8}}", None),
        (["x", "y"], "y", "B"),
        (list("123456789"), "I think it is hard.", None),
        (list("123456789"), "Answer: I don't know", None),
        (list("123456789"), "Answer: I", "I"),
    ],
)
def test_other_kinds_of_option(choices, reply, letter):
    assert read_choice(reply, choices) == letter


WORDS = st.sampled_from(
    ["Answer:", "is", "\\boxed{", "}", "(", ")", "**", "A", "a", "C", "Z", "left", "or", "not", "\n", ".", "</think>"]
)
CHATTER = st.lists(WORDS | st.text(max_size=5), max_size=30).map(" ".join)


def test_a_reply_that_looks_like_the_readers_own_marks():
    assert read_choice("_optionZ_", ["left", "right"]) is None


@given(CHATTER, st.lists(st.text(max_size=8) | WORDS, min_size=1, max_size=26))
def test_only_this_questions_letters_come_back(reply, choices):
    assert read_choice(reply, choices) in (None, *ascii_uppercase[: len(choices)])


@given(CHATTER, st.sampled_from("ABC"), st.sampled_from(["$\\boxed{{{}}}$", "Answer: {}", "The answer is **({})**."]))
def test_a_final_answer_outweighs_whatever_came_before(chatter, letter, phrasing):
    assert read_choice(f"{chatter.replace('{', '')}\n\n{phrasing.format(letter)}", SLOTS) == letter


@pytest.mark.parametrize("piece", ["\\boxed{", "answer is ", "(A) ", "not left ", " ", "{"])
def test_an_endless_reply_is_still_read(piece):
    assert read_choice(piece * 200_000 + "\n\\boxed{B}", SLOTS) == "B"
