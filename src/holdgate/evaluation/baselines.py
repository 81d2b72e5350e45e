"""Which file `baseline` stands for: none, one that is named, or the predictions of the live release."""

from holdgate.config.inputs import LIVE_BASELINE, NO_BASELINE
from holdgate.config.params import Params
from holdgate.config.rules import Split
from holdgate.errors import InputError
from holdgate.files.digests import files_digest
from holdgate.frozen import frozen
from holdgate.phrases import quoted
from holdgate.project.live import LiveBaseline, baseline_folder, read_live
from holdgate.project.project import Project
from holdgate.project.split import ProjectSplit


@frozen
class Baseline:
    """The baseline to compare with. `file` is `none` where that was said, and None where nothing was."""

    file: str | None
    live: LiveBaseline | None = None

    @property
    def in_protocol(self) -> dict[str, object]:
        if self.live:
            return {"baseline_live": True, "baseline_name": self.live.name}
        return {}


def find_baseline(stated: str | None, params: Params, split: Split, home: ProjectSplit | None) -> Baseline:
    """The file that the stated baseline stands for. `home` is the project whose split the labels are."""
    if stated != LIVE_BASELINE:
        return Baseline(stated and stated.replace("{split}", split))
    live = read_live(baseline_folder(home.root, split)) if home else None
    if home and live:
        if live.file is None:
            return Baseline(NO_BASELINE, live)
        file = baseline_folder(home.root, split) / live.file
        if not file.is_file() or files_digest([file]) != live.sha256:
            raise InputError(f"{file} is not what the live release predicted. Run `holdgate baseline {split}`.")
        return Baseline(str(file), live)

    from holdgate.ledger.releases import live_release

    project = Project(home.root, params) if home else Project.find(params)
    release = live_release(project.history_known_here())
    if release is None:
        return Baseline(NO_BASELINE, LiveBaseline())
    if home:
        raise InputError(
            f"`baseline: live` needs the predictions of {quoted(release.name)}. Run `holdgate baseline {split}` "
            "first, as the stages that `holdgate init` writes do."
        )
    raise InputError(
        f"`baseline: live` is for a project's own splits, and these rows are none of them. Predict them with "
        f"{quoted(release.name)}, and give that file as --baseline."
    )
