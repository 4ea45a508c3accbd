"""The paper's experiment, small enough for two CPU cores. See docs/miniature.md."""
