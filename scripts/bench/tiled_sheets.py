"""Pastes a dataset's validation frames into sheets of 3840x2048, and scores a model on both.

    tiled_sheets.py DATA MODEL WORK

DATA is a dataset of yardstick.py whose frames have one size, and this needs the same packages. The
sheets are left in WORK.
"""

import dataclasses
import sys
from pathlib import Path

from coco_scores import ValidationSet
from PIL import Image
from workload import result

SHEET = (3840, 2048)


def write_sheets(data: ValidationSet, folder: Path) -> None:
    files = sorted(data.folder.iterdir())
    width, height = Image.open(files[0]).size
    columns, rows = SHEET[0] // width, SHEET[1] // height
    folder.mkdir(parents=True)
    for first in range(0, len(files), columns * rows):
        sheet, lines = Image.new("RGB", SHEET), ""
        for place, file in enumerate(files[first : first + columns * rows]):
            x, y = place % columns * width, place // columns * height
            sheet.paste(Image.open(file), (x, y))
            for label in data.truth:
                if label.image == file.stem:
                    box = [label.box[0] + x, label.box[1] + y, *label.box[2:]]
                    lines += data.kitti_line(dataclasses.replace(label, box=box))
        sheet.save(folder / f"{first}.png")
        (folder / f"{first}.txt").write_text(lines)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    data, model, sheets = map(Path, sys.argv[1:])
    write_sheets(ValidationSet(data), sheets)
    for name, folder, flags in (
        ("frames", data, []),
        ("shrunken sheets", sheets, []),
        ("sheets in tiles", sheets, ["--tile"]),
    ):
        scores = result("evaluate", "-m", model, "--data", folder, *flags)
        print(f"{name}: AP50 {scores['ap50']:.1f}, AP50:95 {scores['ap50_95']:.1f}")


if __name__ == "__main__":
    main()
