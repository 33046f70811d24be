"""Results as tables for people, which the terminal and the HTML report both show."""

from typing import Any

Table = list[list[str]]  # the first row is the header


def percent(fraction: float | None) -> str:
    return "none" if fraction is None else f"{fraction:.1%}"


def pair_tables(results: dict[str, Any]) -> list[Table]:
    low, high = map(percent, results["accuracy_interval"])
    cells = {name: str(count) for name, count in results["confusion_matrix"].items()}
    names = {"precision": "precision", "recall": "recall", "f1": "F1", "auc": "AUC"}
    overall = [
        ["pairs", str(results["pairs"])],
        ["threshold", f"{results['threshold']:.4g}"],
        ["accuracy", f"{percent(results['accuracy'])} (95% interval: {low} to {high})"],
        *([title, percent(results[name])] for name, title in names.items()),
        ["calibration error", f"{results['calibration_error']:.3f}"],
        ["majority baseline", percent(results["majority_baseline"])],
    ]
    confusion = [
        ["confusion matrix", "called similar", "called different"],
        ["is similar", cells["tp"], cells["fn"]],
        ["is different", cells["fp"], cells["tn"]],
    ]
    categories = [
        [name or "(none)", str(part["pairs"]), *(percent(part[metric]) for metric in ("accuracy", *names))]
        for name, part in results.get("categories", {}).items()
    ]
    header = ["category", "pairs", "accuracy", *names.values()]
    return [overall, confusion, *([[header, *categories]] if categories else [])]


def faq_tables(results: dict[str, Any]) -> list[Table]:
    outcomes = ["questions", "right", "wrong", "refused"]
    parts = {"with an answer": results["with_an_answer"], "without one": results["without_an_answer"], "all": results}
    return [
        [["held out", *outcomes], *([title, *(str(part[name]) for name in outcomes)] for title, part in parts.items())],
        [
            ["threshold", f"{results['threshold']:.4g}"],
            ["precision: answers that are right", percent(results["precision"])],
            ["recall: answerable questions answered right", percent(results["recall"])],
        ],
    ]


def as_text(table: Table) -> str:
    def width(cell: str) -> int:
        return len(cell) + sum(character >= "\u2e80" for character in cell)  # Chinese takes two columns

    widths = [max(map(width, column)) for column in zip(*table, strict=True)]
    lines = (
        "  ".join(cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)) for row in table
    )
    return "\n".join(line.rstrip() for line in lines)
