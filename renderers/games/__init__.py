"""One module for each game, whose `draw` turns a frame into a picture."""
