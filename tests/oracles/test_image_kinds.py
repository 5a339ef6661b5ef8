"""Images as cameras and editors write them decode to the colours that Pillow sees."""

import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

NOISE = np.random.default_rng(1).integers(0, 256, (32, 48, 3), np.uint8)
ORIENTATION = 0x112


@pytest.fixture
def decode(run_tool, tmp_path):
    """Decodes an image file to RGB with our reader. `shape` is that of the expected array."""

    def run(path, shape=NOISE.shape):
        run_tool("network_input", path, shape[1], shape[0], 3, tmp_path / "bytes")
        return np.fromfile(tmp_path / "bytes", np.uint8).reshape(shape)

    return run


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
        ("RGB", "TIFF", {"big_tiff": True}),
        ("RGBA", "TIFF", {"compression": "tiff_adobe_deflate"}),
        ("LA", "TIFF", {"compression": "tiff_lzw"}),
        ("P", "TIFF", {"compression": "packbits"}),
        ("1", "TIFF", {"compression": "group4"}),
        ("CMYK", "TIFF", {}),
    ],
)
def test_colours_equal_pillows(decode, tmp_path, mode, kind, options):
    path = tmp_path / "misnamed.jpg"
    image = Image.fromarray(NOISE).convert(mode)
    if kind == "TIFF" and mode.endswith("A"):
        image.putalpha(100)
    image.save(path, kind, **options)

    got = decode(path)
    want = np.asarray(Image.open(path).convert("RGBA"))[..., :3]
    # OpenCV and Pillow round differently when they convert from CMYK.
    np.testing.assert_allclose(got.astype(int), want, atol=2 if mode == "CMYK" else 0)


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif"])
def test_each_orientation_equals_pillows(decode, tmp_path, kind):
    path = tmp_path / f"turned.{kind}"
    for code in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = code
        Image.fromarray(NOISE).save(path, exif=exif, lossless=True)
        with path.open("rb") as file:
            want = np.asarray(ImageOps.exif_transpose(Image.open(file)))
        assert want.shape[0] == (48 if code >= 5 else 32)
        np.testing.assert_array_equal(decode(path, want.shape), want, f"orientation {code}")


def test_an_orientation_after_a_pngs_pixels_is_found(decode, tmp_path):
    path = tmp_path / "late.png"
    Image.fromarray(NOISE).save(path)
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    body = b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0")
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    content = path.read_bytes()
    path.write_bytes(content[:-12] + chunk + content[-12:])
    want = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    np.testing.assert_array_equal(decode(path, (48, 32, 3)), want)


def plain_tiff(pixels, tile=None, planes=False, **changes):
    """Returns a big-endian TIFF with its tags first, in layouts that Pillow cannot write."""
    height, width, channels = pixels.shape
    down, across = (tile, tile) if tile else (5, width)
    if tile:
        pixels = np.pad(pixels, [(0, -height % tile), (0, -width % tile), (0, 0)])
    pieces = [
        part[y : y + down, x : x + across].astype(pixels.dtype.newbyteorder(">")).tobytes()
        for part in (np.dsplit(pixels, channels) if planes else [pixels])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    sizes = [len(piece) for piece in pieces]
    offsets_at, sizes_at, pixels_at = 256, 512, 768
    tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2, 277: channels}
    tags |= {284: 2 if planes else 1} | ({322: tile, 323: tile} if tile else {278: down})
    tags |= {int(name.removeprefix("tag")): value for name, value in changes.items()}
    entries = {tag: (1, value) for tag, value in tags.items()}
    entries[324 if tile else 273] = (len(pieces), offsets_at)
    entries[325 if tile else 279] = (len(pieces), sizes_at)

    content = b"MM\0*" + struct.pack(">IH", 8, len(entries))
    content += b"".join(struct.pack(">HHII", tag, 4, *entries[tag]) for tag in sorted(entries))
    content = content.ljust(offsets_at, b"\0")
    content += np.cumsum([pixels_at, *sizes[:-1]]).astype(">u4").tobytes()
    content = content.ljust(sizes_at, b"\0") + np.array(sizes, ">u4").tobytes()
    return content.ljust(pixels_at, b"\0") + b"".join(pieces)


@pytest.mark.parametrize("bits", [8, 16])
def test_tiles_and_planes_of_a_tiff_are_put_together(decode, tmp_path, bits):
    path = tmp_path / "scan.tiff"
    pixels = NOISE.astype(np.uint16) * 256 + 255 if bits == 16 else NOISE
    for tile in (None, 32):
        for planes in (False, True):
            path.write_bytes(plain_tiff(pixels, tile, planes, tag274=3))
            np.testing.assert_array_equal(decode(path), NOISE[::-1, ::-1], f"{tile} {planes}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (plain_tiff(NOISE)[:-9], "cut short"),
        (plain_tiff(NOISE, tag256=5_000_000), "more than the limit of 128 megapixels"),
        (plain_tiff(NOISE, tag258=12), "the TIFF has 12-bit samples"),
        (plain_tiff(NOISE, tag262=1, tag277=7), "the TIFF has 7 channels"),
        (plain_tiff(NOISE, tag259=60000), "the TIFF has compression 60000"),
        (plain_tiff(NOISE, tag254=1), "only a preview"),
        (plain_tiff(NOISE, 32, tag322=16384, tag323=16384), "tiles far larger than the image"),
    ],
    ids=["cut", "huge", "packed", "bands", "compression", "raw", "tiles"],
)
def test_a_tiff_that_cannot_be_read_is_refused_with_the_cause(
    decode, tmp_path, capfd, content, cause
):
    (tmp_path / "scan.tif").write_bytes(content)
    with pytest.raises(subprocess.CalledProcessError):
        decode(tmp_path / "scan.tif")
    assert cause in capfd.readouterr().err


def test_a_tiff_gives_way_to_its_converted_copy(decode, tmp_path):
    (tmp_path / "folder").mkdir()
    Image.fromarray(255 - NOISE).save(tmp_path / "folder/a.tif")
    Image.fromarray(NOISE).save(tmp_path / "folder/a.webp", lossless=True)
    np.testing.assert_array_equal(decode(tmp_path / "folder"), NOISE)
