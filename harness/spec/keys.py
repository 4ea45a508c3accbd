"""Keys that have several names."""

from harness.spec.located import KeyPath, key_path

TOKEN_CAP_NAMES = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
"""In lm-eval's order of priority."""


def canonical_key(key: str) -> str:
    """A new token cap must replace the old one, under whichever name that was given."""
    return TOKEN_CAP_NAMES[0] if key in TOKEN_CAP_NAMES else key


def setting_path(dotted: str) -> KeyPath:
    """The place in a task of a key path such as `generation_kwargs.max_new_tokens`."""
    path = key_path(dotted)
    return (path[0], canonical_key(str(path[1]))) if len(path) == 2 and path[0] == "generation_kwargs" else path
