"""The shell game, drawn by Blender."""
