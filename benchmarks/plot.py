"""Draws the chart in docs/performance.md."""

_LABELS = {
    "uneven, cold": "uneven: cold cache",
    "uneven, one kernel edited": "uneven: one kernel edited",
    "remote, warm": "uneven: all from a remote cache",
    "cold cache": "even: cold cache",
    "one kernel edited": "even: one kernel edited",
    "only host code edited": "even: only host code edited",
    "ten programs on one static library, cold": "even: ten programs, one static library",
    "spir64 alone, cold": "even: spir64 alone, cold cache",
}


def draw(results, path):
    from matplotlib.figure import Figure

    rows = {label: results[name] for name, label in _LABELS.items() if name in results}
    figure = Figure(figsize=(8, 3.6), layout="constrained")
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
    axes.set_xlabel("link time in seconds, log scale")
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110, metadata={"Software": None} if path.suffix == ".png" else None)
