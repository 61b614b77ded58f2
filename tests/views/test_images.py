"""Views of images, as paths or as PIL images."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from pyod_ncmod import NCMOD, load, save
from pyod_ncmod._views.reading import images
from pyod_ncmod.plotting import plot_neighbors

N = 60
COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


def pixels(batch):
    return [np.asarray(image.resize((2, 2)), float).ravel() for image in batch]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Only the pixels tell the classes apart. Rows 0 and 1 have each other's label."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    labels = rng.permutation([*COLOURS] * (N // 3)).tolist()
    labels[:2] = "red", "blue"
    paths = [str(folder / f"IMG_{row:03}.png") for row in range(N)]
    for path, label in zip(paths, labels, strict=True):
        noise = rng.integers(-30, 30, (8, 8, 3))
        Image.fromarray((COLOURS[label] + noise).astype(np.uint8)).save(path)
    labels[:2] = "blue", "red"
    return pd.DataFrame({"file": paths, "colour": labels})


def finder(encoder, **params):
    return NCMOD(label="colour", encoders={"file": encoder}, epoch_num=1, random_state=0, **params)


def worst(detector):
    return set(np.argsort(-detector.decision_scores_)[:2])


@pytest.fixture(scope="module")
def detector(photos):
    return finder(pixels).fit(photos)


def test_a_function_gets_the_images_of_paths(detector, photos):
    assert worst(detector) == {0, 1}
    assert detector.column_types_["file"] == "image"
    assert photos["file"][0] in str(detector.explain(photos)[0])
    opened = [Image.open(path).copy() for path in photos["file"]]
    photos = photos.set_axis(range(100, 100 + N))
    for X in photos.assign(file=opened), {"file": opened, "colour": photos["colour"]}:
        assert_allclose(detector.decision_function(X), detector.decision_scores_, 1e-5)
    event = {"colour": "blue", "file": opened[0]}
    assert_allclose(detector.decision_function([event]), detector.decision_scores_[:1], 1e-5)


def test_the_neighbours_are_shown_as_images(detector, photos):
    axes = plot_neighbors(detector, photos, 0, n_neighbors=2)
    drawn = [ax.images[0].get_array() for ax in axes[0]]
    plt.close("all")
    assert_allclose(drawn[0], Image.open(photos["file"][0]))
    assert len({image.mean(axis=(0, 1)).argmax() for image in drawn}) == 1  # of one colour


def test_an_encoder_may_open_the_files_itself(detector, photos):
    own = finder(lambda paths: pixels(map(Image.open, paths))).fit(photos)
    assert_allclose(own.decision_scores_, detector.decision_scores_)


def test_a_missing_or_broken_file_is_named_and_is_a_missing_view(detector, photos, tmp_path):
    (tmp_path / "page.png").write_text("<html>")
    with open(photos["file"][0], "rb") as whole:
        (tmp_path / "cut.png").write_bytes(whole.read(100))
    cells = [tmp_path / "gone.png", tmp_path / "page.png", tmp_path / "cut.png", None, " "]
    later = photos[:6].assign(file=[*cells, photos["file"][5]])
    named = r"(?s)^3 image.*row 0: .*gone.png.*no such file.*page.png.*not an image.*cut.png"
    with pytest.warns(UserWarning, match=named):
        explanation = detector.explain(later)
    assert "gone.png' cannot be opened" in str(explanation[0])
    scores = explanation.score
    lacking = detector.decision_function({"file": None, "colour": later["colour"]})
    assert_allclose(scores, [*lacking[:5], detector.decision_scores_[5]], 1e-5)
    assert_allclose(detector.decision_function([{"file": None, "colour": "blue"}]), lacking[:1])


def test_batches_are_limited_in_number_and_in_pixels(photos, monkeypatch, capsys):
    sizes = []
    detector = finder(lambda batch: sizes.append(len(batch)) or pixels(batch), verbose=1)
    detector.fit(photos)
    assert "Encoding view 'file'" in capsys.readouterr().err
    monkeypatch.setattr(images, "_BATCH_PIXELS", 25 * 8 * 8)
    detector.decision_function(photos)
    assert sizes == [32, 28, 25, 25, 10]


def test_a_file_is_read_as_a_viewer_shows_it(tmp_path):
    turned = Image.Exif()
    turned[274] = 6  # the orientation
    Image.new("L", (4, 2)).save(tmp_path / "turned.jpg", exif=turned)
    Image.new("RGBA", (1, 1), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.array([[1000, 2000, 4000]], np.uint16)).save(tmp_path / "deep.png")
    paths = [tmp_path / name for name in ("turned.jpg", "clear.png", "deep.png")]
    ((opened, _),) = images.open_in_batches(paths)
    assert (opened[0].size, opened[0].mode) == ((2, 4), "RGB")
    assert opened[1].getpixel((0, 0)) == (255, 255, 255)
    assert np.asarray(opened[2])[0, :, 0].tolist() == [0, 85, 255]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The folder of a tiny model for images, with random weights."""
    pytest.importorskip("sentence_transformers")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("model")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Dinov2Config(image_size=8, patch_size=4, **sizes)
    transformers.Dinov2Model(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "BitImageProcessor", "size": 8, "crop_size": 8}'
    )
    return folder


def test_a_named_model_reads_images_and_is_missed_once_it_changes(model, photos, tmp_path):
    detector = finder(model).fit(photos)
    assert worst(detector) == {0, 1}
    save(detector, tmp_path / "a.model")
    assert b"IMG_" not in (tmp_path / "a.model").read_bytes()
    arrays = np.stack([Image.open(path).convert("RGB") for path in photos["file"]])
    for X in photos, {"file": arrays, "colour": photos["colour"]}:
        scores = load(tmp_path / "a.model").decision_function(X)
        assert_allclose(scores, detector.decision_scores_, 1e-5)

    settings = model / "preprocessor_config.json"
    settings.write_text(settings.read_text().replace("}", ', "do_normalize": false}'))
    with pytest.raises(ValueError, match="has changed since the fit"):
        detector.decision_function(photos)


def test_paths_that_all_lead_nowhere_are_refused(model, photos):
    with pytest.raises(ValueError, match=r"(?s)No image of view 'file'.*no such file.*and 40 more"):
        finder(model).fit(photos.assign(file=photos["file"] + ".gone"))
