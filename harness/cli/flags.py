"""From parsed flags to the settings of a run."""

from typing import Any

from harness.api.paths import user_path
from harness.run.experiment import experiment_settings, is_experiment
from harness.run.settings import PAIR_FLAGS, Settings
from harness.spec.arguments import parse_arguments
from harness.spec.overrides import parse_assignments
from harness.spec.yaml_file import load_yaml


def settings_from(flags: dict[str, Any]) -> Settings:
    given = dict(flags)
    for name in given.keys() & PAIR_FLAGS:
        given[name] = {key: value for text in flags[name] for key, value in parse_arguments(text, f"--{name}").items()}
    if "set" in given:
        given["set"] = parse_assignments(given["set"])
    config = load_yaml(user_path(given.pop("config"))) if "config" in given else None
    return experiment_settings(config, given) if config and is_experiment(config) else Settings.check(given, config)
