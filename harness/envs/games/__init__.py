"""Two-player games: their rules, their scripted players, and the three ways of testing a model on them."""
