"""
Image and text
==============

Each of scikit-learn's handwritten digits gets a caption, made here from templates. Twenty captions
name another digit. Images go in as they are, and so does text; embeddings of either would do too.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from pyod_ncmod import NCMOD

digits, rng = load_digits(), np.random.default_rng(0)
named = digits.target.copy()
named[:20] = (named[:20] + rng.integers(1, 10, 20)) % 10

words = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
styles = ["a handwritten", "a scanned", "the digit", "a small", "someone's", "a pen-drawn"]
places = ["on a form", "in a box", "in black ink", "on paper"]
phrases = zip(
    rng.choice(styles, len(named)), words[named], rng.choice(places, len(named)), strict=True
)
captions = pd.Series(map(" ".join, phrases), name="caption")

scores = NCMOD(random_state=0).fit({"image": digits.images, "text": captions}).decision_scores_
worst = np.argsort(-scores)[:20]
print(f"{np.sum(worst < 20)} of the 20 worst rows have a wrong caption")

# %%
_, axes = plt.subplots(2, 4, figsize=(8, 4.2), layout="constrained")
for ax, row in zip(axes.flat, worst[:8], strict=True):
    ax.imshow(digits.images[row], cmap="gray_r")
    ax.set(xticks=[], yticks=[])
    ax.set_title(captions[row], size=8)
