PATIENCE = 600
"""Seconds after which a wait counts as a hang. The machine may be loaded, and a scene may have to be rendered."""
