import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from c2f.bench import animation
from c2f.errors import C2FError
from c2f.perception import overlay


def test_a_mark_is_centred_on_its_point_and_the_input_is_kept():
    black = np.zeros((60, 80, 3), "uint8")
    green = overlay.draw(black, np.array([[30.5, 41.25]]))[..., 1].astype(float)
    centre = (np.indices(green.shape)[::-1] * green).sum(axis=(1, 2)) / green.sum()
    assert centre == pytest.approx((30.5, 41.25), abs=0.25)
    assert not black.any()


@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=50), st.text(st.characters(codec="utf-8"), max_size=80))
def test_any_points_and_caption_can_be_drawn(points, caption):
    grey = np.full((60, 80, 3), 100, "uint8")
    image = overlay.draw(grey[:, ::-1], np.array(points), caption)
    assert image.shape == grey.shape
    assert not caption or (image[:20] == 25).any()


@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_a_long_wide_recording_is_thinned_and_keeps_its_pace_and_its_end(tmp_path, suffix):
    frames = [np.full((16, 1280, 3), level % 5 * 50, "uint8") for level in range(200)]
    animation.save(tmp_path / f"a{suffix}", frames, np.arange(200) * 0.04)
    with Image.open(tmp_path / f"a{suffix}") as image:
        assert (image.n_frames <= animation.MAX_FRAMES, image.size) == (True, (640, 8))
        milliseconds = 0
        for index in range(image.n_frames):
            image.seek(index)
            level = np.mean(image.convert("RGB"))
            milliseconds += image.info["duration"]
    assert level == pytest.approx(200, abs=4)
    assert milliseconds == pytest.approx(199 * 40 + 1000, abs=50)


def test_a_wrong_animation_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(C2FError, match="Known: webp, gif"):
        animation.save(tmp_path / "a.mp4", [np.zeros((4, 4, 3), "uint8")])
    with pytest.raises(C2FError, match="no frames"):
        animation.save(tmp_path / "a.gif", [])
    assert not list(tmp_path.iterdir())
