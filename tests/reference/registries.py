"""The pages of metrics, filters, analyses and games, from the docstrings of the registries' entries."""

from harness.api.registry import ANALYSES, FILTERS, GAMES, METRICS
from tests.reference.markdown import blocks, page
from tests.reference.python import docstring, find, parameters


def definitions(registry):
    """Give the function or class of each built-in entry, by name. For a game, that is the class of its rules."""
    if registry is GAMES:
        return {name: _definition_of(GAMES.get(name).rules) for name in GAMES.built_in}
    return {name: find(path) for name, path in registry.built_in.items()}


def _definition_of(value):
    return find(f"{value.__module__}.{value.__qualname__}")


def _listed(function, given):
    """List the parameters that a task file sets. harness itself passes the first `given` ones."""
    return ", ".join(f"`{item}`" for item in parameters(function)[given:] if not item.startswith("*"))


def _settings(function, given):
    return f"Settings: {listed}" if (listed := _listed(function, given)) else ""


def _entry(name, definition, given=0):
    if definition.is_function:
        return blocks(f"## `{name}`", docstring(definition), _settings(definition, given))
    init = next((cls["__init__"] for cls in (definition, *definition.mro()) if "__init__" in cls.members), None)
    return blocks(f"## `{name}`", docstring(definition), init and docstring(init), init and _settings(init, given))


def metrics_page():
    introduction = (
        "A metric scores an answer. Name it under [`metric_list`](task.md#metric_list), and give its settings beside "
        "it. [Scoring](../scoring.md) has examples."
    )
    # A function gets the answer and the targets first. A class gets them later, when it is called.
    entries = (_entry(name, item, given=2 if item.is_function else 0) for name, item in definitions(METRICS).items())
    return page("Metrics", "the docstrings of the registered metrics", introduction, *entries)


def filters_page():
    introduction = (
        "A filter finds the answer in a reply. Name it as a `function` under [`filter_list`](task.md#filter_list), and "
        "give its settings beside it. lm-eval's filters, such as `regex`, work too. "
        "[Scoring](../scoring.md) has examples."
    )
    entries = (_entry(name, item) for name, item in definitions(FILTERS).items())
    return page("Filters", "the docstrings of the registered filters", introduction, *entries)


def analyses_page():
    introduction = (
        "An analysis reads the saved samples, and reports more than the score. "
        "Name it under [`analyses`](task.md#analyses)."
    )
    entries = (blocks(f"## `{name}`", docstring(item)) for name, item in definitions(ANALYSES).items())
    return page("Analyses", "the docstrings of the registered analyses", introduction, *entries)


def _players(game):
    """List a game's scripted players, each with its settings. The game's docstring says how they play."""
    players = []
    for name, policy in GAMES.get(game).policies.items():
        # A policy gets the view, the legal actions and a random generator, after what a `partial` gives it.
        function, given = _definition_of(getattr(policy, "func", policy)), 3 + len(getattr(policy, "args", ()))
        players.append(f"`{name}` ({settings})" if (settings := _listed(function, given)) else f"`{name}`")
    return f"Scripted players: {', '.join(players)}"


def games_page():
    introduction = (
        "These are the games of [the `vs` tasks](../games.md). Change a game's settings with "
        "[`doc_source.rules`](game_episodes.md#rules). Choose its players with "
        "[`environment.seats`](game_decision.md#seats). Every game also has the scripted player `random`."
    )
    entries = (
        blocks(_entry(name, rules, given=1), _players(name))  # The rules get a seed first.
        for name, rules in definitions(GAMES).items()
    )
    return page("Games", "the docstrings of the games' classes", introduction, *entries)
