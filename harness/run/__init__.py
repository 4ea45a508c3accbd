"""The evaluation loop, its journal and its output files."""
