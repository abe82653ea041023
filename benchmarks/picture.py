"""The README's picture: real defective solar cells, and the first samples of two methods.

usage: picture.py DEMO_DATA PICTURE

DEMO_DATA is the folder that `flawsmith demo` lays out.
"""

import sys

import matplotlib.pyplot as plt

import flawsmith

SHOWN, STEPS = 8, 1200

if __name__ == "__main__":
    data = flawsmith.load(sys.argv[1]).real("train")
    rows = {"real": data.by_class["defective"]}
    for method in ("remix", "projected-gan"):
        rows[method] = flawsmith.generate(flawsmith.fit(data, method=method, steps=STEPS), per_class=SHOWN).items
    figure, grid = plt.subplots(len(rows), SHOWN, figsize=(SHOWN + 0.3, len(rows)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.015, h_pad=0.015, wspace=0, hspace=0)
    for (name, items), row in zip(rows.items(), grid, strict=True):
        row[0].set_ylabel(name, fontsize=8)
        for item, axes in zip(items[:SHOWN], row, strict=True):
            axes.imshow(item.pixels(), cmap="gray", vmin=0, vmax=255)
            axes.set(xticks=[], yticks=[])
    figure.savefig(sys.argv[2], dpi=150)
