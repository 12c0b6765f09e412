"""Draws the kernel suite's tables, a dot for each op. Usage: chart.py < docs/kernel-times.md > docs/kernels.svg"""

import math
import re
import sys

ROW_HEIGHT = 60
TICKS = [0.5, 1, 2, 4, 8, 16, 32, 64]


def x_of(gain: float) -> float:
    return 230 + 85 * math.log2(gain)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def main() -> None:
    tables = re.findall(r"## ([\d,]+ elements).*\n\n.*\n.*\n((?:\|.*\n)+)", sys.stdin.read())
    bottom = ROW_HEIGHT * len(tables) + 10
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {bottom + 50}" style="font: 13px sans-serif">')
    print('<!-- Made by benches/chart.py. -->\n<rect width="100%" height="100%" fill="white"/>')
    for tick in TICKS:
        print(f'<path d="M{x_of(tick):.0f} 5V{bottom}" stroke="{"black" if tick == 1 else "#ddd"}"/>')
        print(text(x_of(tick), bottom + 16, str(tick), "middle"))
    print(text(400, bottom + 40, "Times faster than C++ and tch. Grey: libtorch is at the speed of memory.", "middle"))
    for index, (title, rows) in enumerate(tables):
        top = ROW_HEIGHT * index + 18
        print(text(5, top + 24, title, "start"))
        for place, row in enumerate(rows.splitlines()):
            label, *_, gain = row.strip("| ").split(" | ")
            colour = "#999" if label.endswith("*") else "#1668b8"
            print(
                f'<circle cx="{x_of(float(gain)):.0f}" cy="{top + place * 7 % 40}" r="3" fill="{colour}" opacity=".7"/>'
            )
    print("</svg>")


if __name__ == "__main__":
    main()
