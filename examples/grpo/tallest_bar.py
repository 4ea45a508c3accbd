"""Endless pictures of four bars, for tallest_bar.yaml."""

from random import Random

from PIL import Image, ImageDraw

from harness.api import Source

SIDE, BARS = 32, 4


class Bars(Source):
    is_seeded = True  # Training draws the documents of other seeds, and skips any that the evaluation has.

    def __init__(self, folder, seed=0, count=400):
        self.seed, self.count = seed, count

    def __len__(self):
        return self.count

    def doc(self, index):
        rng = Random(f"{self.seed} {index}")
        heights = rng.sample(range(2, SIDE + 1), BARS)
        colours = [f"hsl({rng.randrange(360)}, 80%, 60%)" for _ in heights]
        return {"heights": heights, "colours": colours, "tallest": heights.index(max(heights)), "image": f"{index}.png"}

    def problem_identity(self, doc):
        return {"heights": doc["heights"]}  # Other colours don't make a new problem.

    def locate(self, doc, value):
        picture, width = Image.new("RGB", (SIDE, SIDE)), SIDE // BARS
        for place, (height, colour) in enumerate(zip(doc["heights"], doc["colours"], strict=True)):
            ImageDraw.Draw(picture).rectangle((place * width + 1, SIDE - height, (place + 1) * width - 2, SIDE), colour)
        return picture
