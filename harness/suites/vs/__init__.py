"""VS-Bench: perception, strategic reasoning and decision-making in two-player games."""

ENTRY_POINTS = {
    "harness.sources": {
        "game_episodes": "harness.suites.vs.sources:GameEpisodeSource",
        "game_states": "harness.suites.vs.sources:GameStateSource",
        "vsbench": "harness.suites.vs.published:VsBenchSource",
    },
    "harness.environments": {
        "game_decision": "harness.suites.vs.decision:DecisionEnvironment",
        "game_perception": "harness.suites.vs.questions:PerceptionEnvironment",
        "game_perception_combined": "harness.suites.vs.questions:CombinedPerceptionEnvironment",
        "game_reasoning": "harness.suites.vs.questions:ReasoningEnvironment",
        "kuhn_exact": "harness.suites.vs.kuhn_exact:KuhnExactEnvironment",
        "vsbench_perception": "harness.suites.vs.published:PublishedPerceptionEnvironment",
        "vsbench_reasoning": "harness.suites.vs.published:PublishedReasoningEnvironment",
    },
    "harness.games": {
        "atari_pong": "harness.suites.vs.games.atari_pong:SPEC",
        "battle_of_the_colors": "harness.suites.vs.games.grids:BATTLE_OF_THE_COLORS",
        "breakthrough": "harness.suites.vs.games.breakthrough:SPEC",
        "coin_dilemma": "harness.suites.vs.games.grids:COIN_DILEMMA",
        "hanabi": "harness.suites.vs.games.hanabi:SPEC",
        "knights_archers_zombies": "harness.suites.vs.games.knights_archers_zombies:SPEC",
        "kuhn_poker": "harness.suites.vs.games.kuhn_poker:SPEC",
        "monster_hunt": "harness.suites.vs.games.grids:MONSTER_HUNT",
        "overcooked": "harness.suites.vs.games.overcooked:SPEC",
        "simple_push": "harness.suites.vs.games.simple_push:SPEC",
        "tic_tac_toe": "harness.suites.vs.games.tic_tac_toe:SPEC",
    },
    "harness.config_readers": {"vsbench": "harness.suites.vs.experiment:ExperimentReader"},
    "harness.screens": {
        "game_decision": "harness.suites.vs.screens:GameScreen",
        "game_reasoning": "harness.suites.vs.screens:PositionScreen",
        "kuhn_exact": "harness.suites.vs.screens:KuhnExactScreen",
        "vsbench_reasoning": "harness.suites.vs.screens:PublishedPositionScreen",
    },
    "harness.referees": {"game_decision": "harness.suites.vs.tournament:GameReferee"},
    "harness.views": {"vs": "harness.suites.vs.views:VsView"},
    "harness.analyses": {
        "kuhn_strategy": "harness.suites.vs.kuhn_exact:KuhnStrategy",
        "moves": "harness.suites.vs.analyses:Moves",
        "yardsticks": "harness.suites.vs.analyses:ReferenceScores",
    },
}
