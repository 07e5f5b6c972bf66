"""Draws the chart in docs/reference/performance.md."""

_LABELS = {
    "save to run": "uneven: save to run",
    "first compile for pvc, bmg_g21 and spir64": "compile: three Intel targets *",
    "heavy source, first compile": "compile: heavy kernels *",
    "heavy source, device function edited": "compile: heavy kernels, edited *",
    "small source, one kernel edited": "compile: small source, three targets",
    "-fno-sycl-rdc, one kernel edited": "compile: -fno-sycl-rdc, one kernel edited",
    "twenty sources with a precompiled header": "build: precompiled header *",
    "a dozen small programs": "build: a dozen small programs *",
    "first launch": "first launch of a spir64 kernel *",
    "uneven, cold": "uneven link: cold cache",
    "uneven, one kernel edited": "uneven link: one kernel edited",
    "remote, warm": "uneven link: all from a remote cache",
    "cold cache": "even link: cold cache",
    "one kernel edited": "even link: one kernel edited",
    "only host code edited": "even link: only host code edited",
    "ten programs on one static library, cold": "even link: ten programs, one static library",
    "spir64 alone, cold": "even link: spir64 alone, cold cache",
    "link of a small program": "link of a small program *",
}


def draw(results, path):
    from matplotlib.figure import Figure

    rows = {label: results[name] for name, label in _LABELS.items() if name in results}
    figure = Figure(figsize=(8, 7), layout="constrained")
    axes = figure.subplots()
    for shift, key, label, colour in (
        (-0.2, "plain", "icpx", "#9aa0a6"),
        (0.2, "syclink", "Syclink", "#1a66b3"),
    ):
        seconds = [row[key] for row in rows.values()]
        bars = axes.barh(
            [place + shift for place in range(len(rows))], seconds, 0.38, label=label, color=colour
        )
        axes.bar_label(bars, [f"{value:.3g} s" for value in seconds], padding=3, fontsize=9)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xscale("log")
    axes.set_xlabel("seconds, log scale (* processor time)")
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110, metadata={"Software": None} if path.suffix == ".png" else None)
