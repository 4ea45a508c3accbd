"""The part of every cache key that stands for this package's code."""

VERSION = 3
"""Raise it with any change that alters a pixel: models, materials, sizes, lights, art, compositing or encoding."""
