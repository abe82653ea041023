"""Findings in words, for the page and the terminal alike."""

from typing import Any

QUALITY_NAMES = {
    "kid": "KID",
    "fid": "FID",
    "density": "density",
    "coverage": "coverage",
    "psnr": "PSNR",
    "ssim": "SSIM",
    "similarity": "similarity",
    "diversity": "diversity",
    "near_copies": "near-copies",
}
# Wider than this, an interval says more about the number of parts than about the method.
WIDE_INTERVAL = 0.15
GOOD_ENOUGH = 0.9
COLLAPSED = 0.4  # of the diversity of the real examples


def figure(key: str, value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.0%}" if key == "near_copies" else f"{value:.1f}" if abs(value) >= 10 else f"{value:#.3g}"


def interval(gain: dict[str, float]) -> str:
    return f"{gain['mean']:+.3f} ({gain['low']:+.3f} to {gain['high']:+.3f})"


def verdict_sentence(result: dict[str, Any]) -> str:
    metric, real = result["metric"], f"{result['real']:.3f}"
    if result["verdict"] == "nothing added":
        failed = result["recipe"]["chosen"] and f"{result['recipe']['chosen']} gave nothing fit to use"
        return f"Nothing was added, because {failed or 'no method promised a gain'} ({metric} {real} on real data)."
    gain = result["gain"]
    opening = {
        "helps": "The synthetic data helps",
        "hurts": "The synthetic data hurts",
        "unproven": "It is unproven whether the synthetic data helps",
    }[result["verdict"]]
    return (
        f"{opening}: with {sum(result['added'].values())} files from {result['method']}, {metric} went from {real} "
        f"to {result['augmented']:.3f} (95% interval of the gain: {gain['low']:+.3f} to {gain['high']:+.3f})."
    )


def ranking_sentence(result: dict[str, Any]) -> str:
    name, best = next(iter(result["methods"].items()))
    ending = {"helps": "and it helps", "hurts": "but even that hurts", "unproven": "but its gain is unproven"}
    return (
        f"{name} scores highest, {ending[best['verdict']]}: {result['metric']} {best['augmented']:.3f}, "
        f"against {result['real']:.3f} on real data only."
    )


def advice(result: dict[str, Any]) -> list[str]:
    """What to do next."""
    gain, classes = result["gain"], result["classes"]
    lines = [
        {
            "helps": "Train your own model on the new data set, and confirm the gain on real parts.",
            "hurts": "Keep training on the real data alone, or try another method.",
            "unproven": "Try the new data set on your own model, and keep it only if real parts score better.",
            "nothing added": "Keep training on the real data alone. The output holds an unchanged copy of it.",
        }[result["verdict"]]
    ]
    if gain["high"] - gain["low"] > WIDE_INTERVAL:
        parts = result["measurement"]["groups"]
        lines.append(
            f"The interval is wide, since the score rests on {parts} real parts. More of them would narrow it."
        )
    if gained := [label for label, own in classes.items() if own["gain"]["low"] > 0]:
        lines.append(f"Classes that clearly gained: {', '.join(gained)}.")
    if lost := [label for label, own in classes.items() if own["gain"]["high"] < 0]:
        lines.append(f"Classes that clearly lost: {', '.join(lost)}.")
    for label, own in (result["quality"]["classes"] if result["quality"] else {}).items():
        if own["diversity"] is not None and own["diversity"] < COLLAPSED:
            lines.append(f"The samples of {label} are much alike. Allow more --time, or try another method.")
    scores = {label: own["augmented"] for label, own in classes.items() if label != result["good"]}
    if weak := sorted((label for label in scores if scores[label] < GOOD_ENOUGH), key=scores.__getitem__)[:3]:
        named = (f"{label} (scores {scores[label]:.2f} with {result['trained_on'][label]} of them)" for label in weak)
        lines.append(f"Collect more real examples, first of {', then of '.join(named)}.")
    if worth := result["worth"]:
        lines.append(
            f"The synthetic data was worth {'over' if worth['at_least'] else 'roughly'} {worth['factor']:.1f} times as "
            f"many real defects: with half of them the score is {worth['with_half']:.3f}, and this draws that curve on."
        )
    return lines


def portions(own: list[dict[str, Any]]) -> str:
    """One class's part of a mix."""
    parts = (
        f"{portion['per_real']:.3g} × {portion['method']}"
        + "".join(f", {key.replace('_', ' ')} {value}" for key, value in portion["settings"].items())
        for portion in own
    )
    return "; ".join(parts) or "nothing"
