"""TensorBoard's own reader loads what write_events.cpp writes through the visualizer."""

import io

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

GREEN, RED, YELLOW = (0, 255, 0), (255, 40, 40), (255, 220, 0)
MAPS = ["cov_gt", "cov_pred", "cov_cost", "cov_norm", "bbox_gt", "bbox_pred", "bbox_cost"]
OVERLAYS = ["preds", "rectangle_bbox_preds"]
TOTALS = {
    "learning_rate": [(0, 0), (10, 0.125)],
    "task_cost": [(0, 0.5), (10, 0.5)],
    "regularization_cost": [(0, 0.25), (10, 0.25)],
    "total_cost": [(0, 0.75), (10, 0.75)],
    "scaled_total_cost": [(10, 12)],
    "cost_scaling_exponent": [(10, 4)],
    "bad_grad_counter": [(10, 2)],
}


@pytest.fixture
def load(run_tool, tmp_path):
    def load(channels=3, num_images=2):
        run_tool("write_events", tmp_path / "events", channels, num_images)
        return EventAccumulator(str(tmp_path / "events")).Reload()

    return load


def scalars(events):
    tags = events.Tags()["scalars"]
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in tags}


def picture(events, name, suffix="image/0"):
    (event,) = events.Images(f"image/{name}/{suffix}")
    image = Image.open(io.BytesIO(event.encoded_image_string))
    assert (image.format, image.mode) == ("PNG", "RGB")
    assert (event.step, event.width, event.height) == (10, *image.size)
    return np.asarray(image, dtype=int)


def test_scalars(load):
    events = load()
    expected = TOTALS | {
        "validation_cost": [(10, 0.0625)],
        "mean average precision (mAP) (in %)": [(10, 37.5)],
        "car_AP (in %)": [(10, 75)],
        "bus_AP (in %)": [(10, 0)],
    }
    for name, class_weight, cost, weight in [
        ("car_cov", 1, 1, 0.25),
        ("car_bbox", 1, 2, 0.75),
        ("bus_cov", 3, 3, 0.5),
        ("bus_bbox", 3, 4, 0.5),
    ]:
        share = pytest.approx(100 * class_weight * cost * weight / 12.25)
        expected[f"mean_cost_{name}"] = [(0, cost), (10, cost)]
        expected[f"cost_autoweight_{name}"] = [(0, weight), (10, weight)]
        expected[f"cost_percentage_{name}"] = [(0, share), (10, share)]
    assert scalars(events) == expected
    assert events.file_version == 2


def test_only_totals_without_the_visualizer(load):
    events = load(num_images=0)
    assert scalars(events) == TOTALS
    assert events.Tags()["images"] == events.Tags()["histograms"] == []


def test_histograms(load):
    events = load()
    found = {tag: events.Histograms(tag)[0].histogram_value for tag in events.Tags()["histograms"]}
    assert set(found) == {
        "histogram/weight/conv1",
        "histogram/gamma/bn_conv1",
        "histogram/beta/bn_conv1",
    }

    # write_events.cpp writes these 999 values and one NaN, which the histogram must leave out.
    values = np.arange(999.0) ** 2 - 500
    counts, edges = np.histogram(values, bins=64)
    kernel = found["histogram/weight/conv1"]
    assert (kernel.min, kernel.max, kernel.num) == (values.min(), values.max(), 999)
    assert (kernel.sum, kernel.sum_squares) == (values.sum(), (values**2).sum())
    assert kernel.bucket == counts.tolist()
    assert kernel.bucket_limit == pytest.approx(edges[1:])

    gamma = found["histogram/gamma/bn_conv1"]
    assert (gamma.min, gamma.max, gamma.bucket_limit, gamma.bucket) == (1, 1, [1], [100])


def test_pictures_have_taos_tags(load):
    names = ["images"] + [f"{name}_{kind}" for name in ("car", "bus") for kind in MAPS + OVERLAYS]
    expected = {f"image/{name}/image/{index}" for name in names for index in range(2)}
    assert set(load().Tags()["images"]) == expected


@pytest.mark.parametrize(("channels", "background"), [(3, (51, 102, 153)), (1, (51, 51, 51))])
def test_the_input_shows_labels_and_detections(load, channels, background):
    image = picture(load(channels, num_images=1), "images", suffix="image")
    assert image.shape == (128, 256, 3)
    row = [tuple(pixel) for pixel in image[60]]
    assert [row[x] for x in (32, 112, 160, 240)] == [GREEN] * 4
    assert [row[x] for x in (48, 128)] == [RED] * 2
    assert [row[x] for x in (0, 40, 80, 200)] == [background] * 4


def test_pictures_of_a_class(load):
    events = load()
    car = {kind: picture(events, f"car_{kind}") for kind in MAPS + OVERLAYS}
    assert {car[kind].shape for kind in MAPS} == {(8, 16, 3)}

    # In row 3 of the grid, column 2 lies only in the car's label, column 7 only in its predicted
    # box, and column 12 on the bus.
    lit = {kind: [car[kind][3, column, 0] > 128 for column in (2, 7, 12)] for kind in MAPS}
    assert lit["cov_gt"] == lit["cov_norm"] == lit["bbox_cost"] == [True, False, False]
    assert lit["cov_pred"] == [False, True, False]

    wanted, predicted = (np.round(car[kind] / 255 * 16) / 16 for kind in ("cov_gt", "cov_pred"))
    entropy = -wanted * np.log(predicted + 1e-5) - (1 - wanted) * np.log(1 - predicted + 1e-5)
    cost = np.where(wanted > 0.5, 0.05, 0.95) * entropy
    assert car["cov_cost"] == pytest.approx(255 * cost / cost.max(), abs=0.51)

    anchor_x, anchor_y = 4 * 16 + 0.5, 3 * 16 + 0.5
    for kind, (x1, y1, x2) in [("bbox_gt", (32, 16, 112)), ("bbox_pred", (48, 24, 128))]:
        coded = np.array([anchor_x - x1, anchor_y - y1, x2 - anchor_x]) / 35
        assert car[kind][3, 4] == pytest.approx(255 * (coded + 4) / 8, abs=0.51)

    assert car["preds"][60, 88, 0] > car["preds"][60, 200, 0] + 100
    boxes = [tuple(car["rectangle_bbox_preds"][60, x]) for x in (32, 48, 160)]
    assert boxes == [GREEN, RED, tuple(car["preds"][60, 160])]
    assert tuple(car["rectangle_bbox_preds"][8, 224]) == YELLOW
    # One cell that is not a number leaves the rest of its map readable.
    assert picture(events, "bus_cov_cost").max() == 255
