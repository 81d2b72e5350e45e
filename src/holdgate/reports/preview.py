"""What a release would cost, for people and for programs."""

from rich.text import Text

from holdgate.config.caveats import Caveat
from holdgate.gates.outcome import Part
from holdgate.phrases import counted
from holdgate.reports.terminal import caveat_lines, joined, warning_lines


class Preview(Part):
    format: int = 1
    cost: int
    # The looks that the test set has now.
    left: int
    # The look that would be replayed or resumed.
    replay: str | None
    guaranteed: bool
    caveats: list[Caveat]
    warnings: list[str]
    # What a dry run cannot know.
    unchecked: list[str]


def preview_sheet(preview: Preview) -> Text:
    if preview.replay:
        answer = f"A release would spend no look: these predictions had theirs ({preview.replay[:8]})."
    else:
        answer = (
            f"A release would spend {preview.cost} of the {counted(preview.left, 'look')} that the test set has left."
        )
    lines = [Text.assemble(("DRY RUN", "bold"), "  ", (answer, "bold"))]
    if preview.cost > 1:
        lines.append(
            Text("One is for its baseline, which is not that of the first look, nor was released on these rows.")
        )
    caveats = caveat_lines(preview.caveats) or [Text("It would have no caveat.")]
    return joined(
        [
            [
                *lines,
                *caveats,
                *warning_lines(preview.warnings),
                *map(Text, preview.unchecked),
                Text("Nothing was scored or recorded."),
            ]
        ]
    )
