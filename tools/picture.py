"""Draw the README's picture from the lessons' own labs: `python -m tools.picture`."""

from PIL import Image, ImageDraw, ImageOps

from .lesson_labs import lesson_labs
from .notebooks import FOLDER, shrink

LABS = [
    "12_1_foundations GridLab",
    "maze_experiments RaceLab",
    "12_2_optimization RoutingLab",
    "12_5_truck_selection TruckLab",
    "continuous_control PendulumLab",
    "language_models OptimumLab",
]
COLUMNS, WIDTH, HEIGHT, GAP = 3, 760, 340, 48


def main() -> None:
    rows = len(LABS) // COLUMNS
    size = (COLUMNS * (WIDTH + GAP), rows * (HEIGHT + GAP))
    sheet = Image.new("RGB", size, "white")
    for name, lab in lesson_labs(LABS):
        lab.pose()
        lab.redraw()
        tile = ImageOps.pad(lab.canvas.image.convert("RGB"), (WIDTH, HEIGHT), color="white")
        row, column = divmod(LABS.index(name), COLUMNS)
        left, top = column * (WIDTH + GAP) + GAP // 2, row * (HEIGHT + GAP) + GAP // 2
        sheet.paste(tile, (left, top))
        frame = (left - 12, top - 12, left + WIDTH + 12, top + HEIGHT + 12)
        ImageDraw.Draw(sheet).rounded_rectangle(frame, radius=16, outline="lightgrey", width=3)
    (FOLDER.parent / "docs" / "labs.png").write_bytes(shrink(sheet))


if __name__ == "__main__":
    main()
