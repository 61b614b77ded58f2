"""
Photos with wrong captions
==========================

An archive holds 120 photos, cut here from six that come with scikit-image, and each has a caption
made from templates. Four captions belong to other photos. A pretrained model reads each view: the
two need not know of each other.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from PIL import Image
from skimage import data
from transformers import AutoImageProcessor, AutoModel

from pyod_ncmod import NCMOD

subjects = {
    "astronaut": ["an astronaut", "a woman in a space suit"],
    "cat": ["a tabby cat", "a kitten's face"],
    "coffee": ["a cup of coffee", "an espresso on a saucer"],
    "rocket": ["a rocket on its pad", "a launch site at dusk"],
    "coins": ["old coins", "a collection of ancient money"],
    "brick": ["a brick wall", "grey masonry"],
}
openings = ["A photo of", "Close-up of", "This shows", "Snapshot of", "Here we see"]

rng = np.random.default_rng(0)
folder = tempfile.TemporaryDirectory()
originals = {name: Image.fromarray(getattr(data, name)()) for name in subjects}
rows = []
for number, name in enumerate([*subjects] * 20):
    whole = originals[name]
    side = rng.uniform(0.6, 0.95) * min(whole.size)
    left, top = rng.uniform(0, np.array(whole.size) - side)
    path = Path(folder.name, f"IMG_{number:04}.jpg")
    whole.crop((left, top, left + side, top + side)).resize((160, 160)).save(path)
    rows.append({"photo": path, "caption": f"{rng.choice(openings)} {rng.choice(subjects[name])}"})

archive = pd.DataFrame(rows)
wrong = [7, 32, 63, 100]
archive.loc[wrong, "caption"] = archive["caption"][wrong[::-1]].to_numpy()

# %%
# The name "facebook/dinov2-small" would do as the photos' encoder. This function gives the same
# model smaller images, and so is ten times as fast on a CPU.

processor = AutoImageProcessor.from_pretrained("facebook/dinov2-small", size=56, crop_size=56)
network = AutoModel.from_pretrained("facebook/dinov2-small")


@torch.no_grad()
def thumbnails(images):
    return network(**processor(images, return_tensors="pt")).pooler_output


encoders = {"photo": thumbnails, "caption": "sentence-transformers/all-MiniLM-L6-v2"}
detector = NCMOD(task="join", encoders=encoders, random_state=0).fit(archive)
selected = detector.select()
print(f"Selected: {np.flatnonzero(selected).tolist()}; wrong: {wrong}")

# %%
# The eight highest scores, with the selected rows in red.

_, axes = plt.subplots(2, 4, figsize=(9, 5.4), layout="constrained")
for ax, row in zip(axes.flat, np.argsort(-detector.decision_scores_), strict=False):
    ax.imshow(plt.imread(archive["photo"][row]), cmap="gray")
    title = f"Row {row}, score {detector.decision_scores_[row]:.1f}\n{archive['caption'][row]}"
    ax.set_title(title, size=8, color="firebrick" if selected[row] else "black")
    ax.set_axis_off()
folder.cleanup()
