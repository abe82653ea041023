"""The errors that a user can act on."""

from collections.abc import Sequence

LISTED_PROBLEMS = 12


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the cause and the cure."""


class UnpaintableError(InputError):
    """`auto` goes on without that class."""

    def __init__(self, where: str, label: str) -> None:
        super().__init__(where, label)
        self.where, self.label = where, label

    def __str__(self) -> str:
        return (
            f"{self.where}: no visible defect of class {self.label!r} fits on these parts. "
            "Add clean images, and check that its labels mark something that can be seen apart from other classes."
        )


class TrainingError(RuntimeError):
    """Training went wrong, and its result must not be used."""


def refuse(problems: Sequence[str]) -> None:
    """Raise one InputError for all the problems, if there are any."""
    if not problems:
        return
    if len(problems) == 1:
        raise InputError(problems[0])
    lines = [f"{len(problems)} problems:", *(f"- {problem}" for problem in problems[:LISTED_PROBLEMS])]
    if len(problems) > LISTED_PROBLEMS:
        lines.append(f"... and {len(problems) - LISTED_PROBLEMS} more. `flawsmith inspect` lists them all.")
    raise InputError("\n".join(lines))
