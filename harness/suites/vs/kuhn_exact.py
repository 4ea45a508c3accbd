"""Kuhn poker without dealing: an episode asks all 12 information sets, and the strategy's value is computed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from statistics import fmean
from typing import ClassVar, Literal, TypedDict, Unpack

from harness.api.analysis import Analysis
from harness.api.environment import EnvContext, Environment, Outcome, Scale, Score, Turn, Verdict
from harness.api.messages import Reply
from harness.api.records import SampleRecord
from harness.api.source import Doc
from harness.scoring.actions import read_action, write_action
from harness.suites.vs.games import SEATS, ActionProbs, Policy, number
from harness.suites.vs.games.kuhn_poker import (
    ACTIONS,
    BET,
    ENGINE,
    PASS,
    KuhnPoker,
    KuhnView,
    exploitability,
    information_sets,
    name_of,
    nash,
    table_of,
    value_against,
)
from harness.suites.vs.match import sample_action
from harness.suites.vs.prompts import GamePromptBuilder, PromptSettings
from harness.utils.errors import UsageError

Strategy = Mapping[str, float]
"""The probability of betting in each information set."""

_RANDOM_BET = 0.5
_RANDOM_RETURN = -1 / 9
_KEY = "bet_probability"
_STATED = re.compile(r"""bet\\?[_ ]probability["'*]*\s{0,20}:[\s*]{0,20}["']?([^"'}\n]{1,40})""", re.IGNORECASE)


class KuhnExactEnvironment(Environment):
    """Asks for an `action` in each information set, as in a real hand, or for the `probability` of betting there."""

    schema = "kuhn_exact"
    metrics = ("normalized_return", "return", "exploitability")
    is_single_turn: ClassVar[bool] = True
    dry_run_documents = 1
    baseline_settings: ClassVar = {"pictures": "if_needed"}

    def __init__(
        self,
        context: EnvContext,
        *,
        answer: Literal["action", "probability"] = "action",
        **prompt_settings: Unpack[PromptSettings],
    ) -> None:
        self._context = context
        self._is_stated = answer == "probability"
        self._prompts = GamePromptBuilder(**prompt_settings)

    def reset(self, doc: Doc, seed: int) -> None:
        if doc.get("game") != ENGINE:
            raise UsageError(
                f"environment: This environment needs doc_source: {{type: game_episodes, game: {ENGINE}}}."
            )
        self._seed, self._views = seed, information_sets()
        self._unasked = [self._ask(doc, step, view) for step, view in enumerate(self._views)]

    def turns(self) -> Sequence[Turn]:
        return self._unasked

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        verdicts, bets = zip(*map(read_probability if self._is_stated else _read_bet, replies), strict=True)
        self._strategy = dict(zip(map(name_of, self._views), bets, strict=True))
        self._unasked = []
        return verdicts

    def outcome(self) -> Outcome:
        policy = policy_of(self._strategy)
        # Rounded, so that an equilibrium scores exactly 1. Adding 0 turns -0.0 into 0.0.
        value = round(fmean(value_against(policy, seat, nash) for seat in SEATS), 15) + 0
        metrics = {
            "normalized_return": 1 - value / _RANDOM_RETURN,
            "return": value,
            "exploitability": exploitability(policy),
        }
        # A stated strategy is no sample, so one episode needs no interval.
        scale: Scale = "raw" if self._is_stated else "normalized"
        score = Score(metrics=metrics, scales={"normalized_return": scale, "return": "raw", "exploitability": "raw"})
        return Outcome(scores=[score], chance=0.0, details={"strategy": self._strategy})

    def oracle_reply(self, turn: Turn) -> str:
        rng = Random(self._seed + turn.step)
        probs = nash(self._views[turn.step], ACTIONS, rng)
        return _write_probability(probs[BET]) if self._is_stated else write_action(sample_action(probs, rng))

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return _write_probability(_RANDOM_BET) if self._is_stated else write_action(rng.choice(ACTIONS))

    def _ask(self, doc: Doc, step: int, view: KuhnView) -> Turn:
        track, seat = "strategy" if self._is_stated else "decision", view["seat"]
        messages = self._prompts.messages(
            self._context, doc, track, seat, view, [table_of(view)], actions=ACTIONS, partner="program"
        )
        return Turn(messages=messages, step=step, actions=() if self._is_stated else ACTIONS)


def policy_of(strategy: Strategy) -> Policy[KuhnView]:
    """The player that follows a strategy."""

    def play(view: KuhnView, legal: Sequence[str], rng: Random) -> ActionProbs:
        bet = strategy[name_of(view)]
        return {PASS: 1 - bet, BET: bet}

    return play


def read_probability(reply: Reply) -> tuple[Verdict, float]:
    """The last probability of betting that a reply states, as `0.25`, `1/4` or `25%`. Without one, play is random."""
    if reply.truncated:
        return "truncated", _RANDOM_BET
    if not (stated := _STATED.findall(reply.answer)):
        return "unparsed", _RANDOM_BET
    above, slash, below = stated[-1].strip(" \t\r,*").replace("%", "/100").partition("/")
    numerator, denominator = number(above), number(below) if slash else 1
    if numerator is None or not denominator or not 0 <= numerator <= denominator:
        return "illegal", _RANDOM_BET
    return "ok", numerator / denominator


def _read_bet(reply: Reply) -> tuple[Verdict, float]:
    verdict, action = read_action(reply, ACTIONS, KuhnPoker.spellings)
    return verdict, float(action == BET) if verdict == "ok" else _RANDOM_BET


def _write_probability(bet: float) -> str:
    return f'{{"{_KEY}": {bet}}}'


class StrategyFinding(TypedDict):
    """A strategy, and the share of its information sets for which no answer could be read."""

    strategy: Strategy
    fallback_rate: float


class StrategySummary(StrategyFinding):
    """The mean strategy of all episodes, and its exploitability."""

    exploitability: float


class KuhnStrategy(Analysis[StrategyFinding, StrategySummary]):
    """The analysis `kuhn_strategy`. A model that samples its actions shows its mixed strategy only over episodes."""

    def describe(self, sample: SampleRecord) -> StrategyFinding | None:
        if "strategy" not in sample["details"]:
            return None
        unread = fmean(request["verdict"] != "ok" for request in sample["requests"])
        return {"strategy": sample["details"]["strategy"], "fallback_rate": unread}

    def summarise(self, findings: Sequence[StrategyFinding]) -> StrategySummary:
        mean = {name: fmean(finding["strategy"][name] for finding in findings) for name in findings[0]["strategy"]}
        return {
            "strategy": mean,
            "fallback_rate": fmean(finding["fallback_rate"] for finding in findings),
            "exploitability": exploitability(policy_of(mean)),
        }

    def notes(self, summary: StrategySummary) -> Iterable[str]:
        bets = ", ".join(f"{name} {bet:.2f}" for name, bet in summary["strategy"].items())
        yield f"probability of betting, by card and earlier actions (p for pass, b for bet): {bets}"
        yield f"a best response to that strategy wins {summary['exploitability']:.3f} chips per hand"
        if summary["fallback_rate"]:
            yield f"{summary['fallback_rate']:.1%} of the replies had no usable answer, and count as a coin toss"

    def mark(self, summary: StrategySummary) -> str | None:
        return "mostly fallback moves" if summary["fallback_rate"] > 1 / 2 else None
