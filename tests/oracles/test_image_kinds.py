"""Images as cameras and editors write them decode to the colours that Pillow sees."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("L", "JPEG", {"progressive": True}),
        ("RGB", "MPO", {}),
        ("LA", "PNG", {}),
        ("1", "PNG", {}),
        ("P", "PNG", {"transparency": 0}),
        ("P", "BMP", {}),
        ("RGBA", "WEBP", {"lossless": True}),
    ],
)
def test_colours_equal_pillows(run_tool, tmp_path, mode, kind, options):
    path = tmp_path / "misnamed.jpg"
    noise = np.random.default_rng(1).integers(0, 256, (32, 48, 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(path, kind, **options)
    run_tool("network_input", path, 48, 32, 3, tmp_path / "bytes")

    got = np.fromfile(tmp_path / "bytes", np.uint8).reshape(noise.shape)
    want = np.asarray(Image.open(path).convert("RGBA"))[..., :3]
    # OpenCV and Pillow round differently when they convert from CMYK.
    np.testing.assert_allclose(got.astype(int), want, atol=2 if mode == "CMYK" else 0)
