"""What a release takes from the validation report: the protocol that it leaves out, and a threshold that was picked."""

from pathlib import Path

from holdgate.config.inputs import Decisive
from holdgate.config.protocol import Protocol
from holdgate.config.thresholds import rule_of, shown_threshold
from holdgate.errors import Refusal
from holdgate.evaluation.inputs import Submission
from holdgate.frozen import frozen
from holdgate.gates.outcome import InputFile, Outcome
from holdgate.reports.stored import read_report

VALIDATE_AGAIN = "Run `dvc repro`, or `holdgate check --model ... --out ...`, until validation passes."


@frozen
class Validation:
    """The report that --validation names."""

    path: Path
    report: Outcome

    @property
    def protocol(self) -> Protocol:
        return self.protocol_assuming(None)

    @property
    def labels(self) -> InputFile:
        """The file that held the true labels, which may be that of the predictions."""
        return self.report.inputs.get("labels") or self.report.inputs["predictions"]

    def protocol_assuming(self, assumed: Protocol | None) -> Protocol:
        """Give the protocol that the report was judged under.

        A report of the first version shows only its rules, group and baseline. The rest is taken from `assumed`.
        """
        report = self.report
        if report.protocol:
            return report.protocol
        groups = [file.columns["group"] for file in report.inputs.values() if "group" in file.columns]
        fields = {}
        if assumed:
            fields = assumed.model_dump(include=set(Decisive.model_fields))
        fields |= report.rules
        fields["group"] = groups[0] if groups else None
        fields["baseline"] = report.baseline is not None
        return Protocol.read(fields)


def read_validation(path: Path) -> Validation:
    """Read the report that --validation names, or refuse if there is none."""
    if not path.exists():
        raise Refusal(f"There is no validation report at {path}. No look was spent. {VALIDATE_AGAIN}")
    return Validation(path, read_report(path))


def at_validated_threshold(validation: Validation | None, submission: Submission) -> Submission:
    """Cut the scores where the threshold's rule did on validation. A rule is never resolved on the test set."""
    stated = submission.params.threshold
    if stated is None or not rule_of(stated):
        return submission
    earlier = validation.protocol if validation else None
    if earlier is None or earlier.threshold_rule != stated:
        lack = "The validation report was not judged under it" if validation else "No --validation report was given"
        raise Refusal(
            f"The threshold {shown_threshold(stated)} is a rule, which picks its number on validation. {lack}. "
            f"No look was spent. {VALIDATE_AGAIN}"
        )
    sources = {source.role: source for source in submission.layout.sources}
    baseline = sources.get("baseline")
    had_baseline_threshold = earlier.baseline_threshold is not None
    if baseline and baseline.awaits_threshold != had_baseline_threshold:
        raise Refusal(
            "The baseline has scores for only one of validation and test, so no threshold fits it. "
            f"No look was spent. {VALIDATE_AGAIN}"
        )
    return submission.at({"predictions": earlier.threshold, "baseline": earlier.baseline_threshold})
