"""Which stages have run on the test rows outside a release, going by the records that DVC and git have kept.

The guard stops such a stage only in a plain `dvc repro`, and only while it is in dvc.yaml. This finds it afterwards.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from holdgate.config.data import Data
from holdgate.errors import Refusal
from holdgate.files.seal import is_sealed
from holdgate.frozen import frozen
from holdgate.ledger.git import Git
from holdgate.phrases import listed
from holdgate.project import commands
from holdgate.project.earlier_data import EarlierData
from holdgate.project.graph import scripts_of_split
from holdgate.project.held_out import HeldOut
from holdgate.project.mentions import Job, Mention, is_script, mentions_of, read_from_disk
from holdgate.project.past_runs import (
    LOCK_FILE,
    NoHistoryError,
    Record,
    Run,
    cached_runs,
    committed_locks,
    present_lock,
)
from holdgate.project.stages import Stage, open_stages, overlaps, shown
from holdgate.project.stored_files import md5_of


def require_history(root: Path, data: Data) -> None:
    """Refuse a shallow clone of a pipeline, since a stage that read the test set may show only in older commits."""
    if _is_sealed(root, data) or not (root / LOCK_FILE).exists():
        return
    git = Git(root)
    for first in git.attempt("rev-list", "--max-parents=0", "HEAD").text.split():
        # Where a shallow clone ends, git lists a commit as having no parents although it names one.
        header, _, _ = git.attempt("cat-file", "commit", first).text.partition("\n\n")
        if "\nparent " in header:
            raise Refusal(
                "This clone is shallow, so it cannot show whether a stage has ever read the test file. No look was "
                'spent. Run `git fetch --unshallow`, or set `fetch-depth: 0` on GitHub or `GIT_DEPTH: "0"` on GitLab.'
            )


def read_before(root: Path, data: Data) -> str | None:
    """Say which stages have read the test rows, or may have, and what to do about it. None if no stage has."""
    root = root.resolve()
    if _is_sealed(root, data):
        return None
    with open_stages(root) as stages:
        if not stages:
            return None
        held_out = HeldOut.of(root, data, stages)
        if data.test and data.path:
            # The test rows came in a file of their own.
            sources = [path for path in held_out.sources if path != (root / data.path).resolve()]
            held_out = replace(held_out, sources=sources)
        earlier = None
        if data.is_cut and not data.test:
            earlier = EarlierData(root, (root / (data.path or "")).resolve(), held_out.tests[0])
        try:
            readers = _Search(root, held_out, stages, earlier).readers()
        except NoHistoryError as error:
            return (
                f"git cannot show the history of dvc.lock ({error}), so a stage may have read this test set. "
                "Repair the repository, or release from a new clone."
            )
    if not readers:
        return None
    if earlier:
        return (
            f"DVC's records show that the data which the test set is cut from were read by "
            f"{listed(readers, width=200)}, so its rows may have guided the model. Name a file of rows that no stage "
            "has read as holdgate.data.test, and add it to the deps of holdgate_split and of the release."
        )
    return (
        f"DVC's records show that this very test set was read by {listed(readers, width=200)}, so its rows may have "
        "guided the model. Replace the test set with rows that no stage has read."
    )


def _is_sealed(root: Path, data: Data) -> bool:
    """Whether the test set is sealed, so that no stage has had labels to read."""
    return bool(data.test and is_sealed(root / data.test))


@frozen
class _Search:
    """A search of all records for the runs that read the present test rows."""

    root: Path
    held_out: HeldOut
    stages: Sequence[Stage]
    # Where stages of the team's own once read the raw data, every version of those counts.
    earlier: EarlierData | None = None
    # Most runs have the command and the scripts of an earlier one.
    _scanned: dict[object, list[Mention]] = field(default_factory=dict)
    _without_test_rows: set[str] = field(default_factory=set)

    def readers(self) -> list[str]:
        """Name each stage that read the test rows, with how it did."""
        found: dict[str, None] = {}
        seen = set()
        for record in self._records():
            for run in record.runs:
                # Only its first record tells which files a run saw: later ones carry it along unchanged.
                if run.key in seen:
                    continue
                seen.add(run.key)
                read = self._read_by(run, record)
                if read:
                    found[f"{run.stage} ({read})"] = None
        return list(found)

    def _records(self) -> Iterator[Record]:
        yield from committed_locks(self.root)
        yield from self._present
        yield from cached_runs(self.root, Path(self._repo.stage_cache.cache_dir))

    @property
    def _repo(self) -> Any:
        return self.stages[0].source.repo

    @cached_property
    def _present(self) -> list[Record]:
        files = dict.fromkeys(stage.file.with_name(LOCK_FILE) for stage in self.stages)
        return [present_lock(self.root, file) for file in files]

    @cached_property
    def _digests(self) -> dict[Path, set[str]]:
        """The MD5 that each held-out file has now. DVC 2 worked it out otherwise, so there may be two."""
        digests: dict[Path, set[str]] = {path: set() for path in (*self.held_out.tests, *self.held_out.sources)}
        for stage in self.held_out.makers:
            for path, entry in (*stage.locked_deps, *stage.locked_outs):
                if path in digests and entry.hash_info:
                    digests[path].add(entry.hash_info.value)
        for path in self.held_out.tests:
            digests[path] |= self._digests_on_disk(path)
        return digests

    def _digests_on_disk(self, path: Path) -> set[str]:
        """Hash a test file, or a test folder that some stage depends on, as DVC would."""
        for stage in self.stages:
            for dep, entry in stage.locked_deps:
                if dep == path and path.is_dir():
                    return {entry.get_hash().value}
        if not path.is_file():
            return set()
        return {md5_of(path)}

    def _read_by(self, run: Run, record: Record) -> str | None:
        """Say how a run read the held-out files as they are now, if it had no right to."""
        held_out = self.held_out
        if commands.only_runs(run.command, "split", "audit") or commands.runs(run.command, "release"):
            return None
        if commands.runs(run.command, "split"):
            rest = replace(run, command=commands.after_split(run.command), deps={}, values=())
            return self._reading(rest, record, held_out.tests)
        if run.wrote_any(held_out.tests):
            return None
        reading = self._reading(run, record, held_out.tests)
        if reading:
            return reading
        if self.earlier:
            reading = self._reading_any_version(run, record, self.earlier)
        else:
            reading = self._reading(run, record, held_out.sources)
        if reading and not self._made_a_split(run, record):
            return reading
        return None

    def _reading(self, run: Run, record: Record, paths: Sequence[Path]) -> str | None:
        """Say how a run read one of these files as it is now: as a dependency, or by naming it."""
        for path in paths:
            for dep, digest in run.deps.items():
                if self._dep_had_rows_of(dep, digest, path, run, record):
                    return f"through {shown(self.root, dep)}"
        for mention in self._mentions(run, record):
            for path in filter(mention.reaches, paths):
                if path not in run.deps and self._was_as_now(path, run, record):
                    return f"which named {shown(self.root, path)} {mention.place}"
        return None

    def _reading_any_version(self, run: Run, record: Record, earlier: EarlierData) -> str | None:
        """Say how a run read the data from before the split, unless they can be shown to have lacked the test rows."""
        for path in self.held_out.sources:
            deps = [dep for dep in run.deps if overlaps(dep, path)]
            for dep in deps:
                is_raw = overlaps(path, earlier.raw)
                if not is_raw or not self._lacked_test_rows(dep, run.deps[dep], record, earlier):
                    return f"through {shown(self.root, dep)}"
            for mention in self._mentions(run, record):
                if mention.reaches(path) and not deps:
                    return f"which named {shown(self.root, path)} {mention.place}"
        return None

    def _lacked_test_rows(self, dep: Path, digest: str, record: Record, earlier: EarlierData) -> bool:
        """Whether the version of the raw data that has this MD5 is known to have had none of the test rows."""
        if digest in self._without_test_rows:
            return True
        listing = self._listing(digest) or []
        if dep == earlier.raw:
            versions = [digest]
        else:
            versions = [entry["md5"] for entry in listing if dep / entry["relpath"] == earlier.raw]
        if earlier.raw.is_file():
            committed = self._committed(record, earlier.raw)
            lacked = bool(versions) and earlier.file_lacks_test_rows(versions[0], committed)
        else:
            lacked = bool(listing) and earlier.folder_lacks_test_rows(listing)
        if lacked:
            self._without_test_rows.add(digest)
        return lacked

    def _mentions(self, run: Run, record: Record) -> list[Mention]:
        """List the files that a run named in its command, its scripts or its params."""
        scripts = {path: digest for path, digest in run.deps.items() if is_script(path)}
        key = (run.command, run.folder, frozenset(scripts.items()))
        if key not in self._scanned:
            job = Job(run.command, run.folder, list(scripts))
            spared = scripts_of_split(self.held_out)
            self._scanned[key] = mentions_of(self.root, job, spared, partial(self._script, run, record))
        paths = [(run.folder / value).resolve() for value in run.values if _may_be_a_path(value)]
        in_params = [Mention(path, "in its params") for path in paths]
        return [*self._scanned[key], *in_params]

    def _made_a_split(self, run: Run, record: Record) -> bool:
        """Whether a run's work went into a split, so that it had to read the data from before that."""
        held_out = self.held_out
        ends = [*held_out.tests, held_out.train, held_out.validation, *held_out.sources]
        return _leads_to(run, ends, [*record.runs, *record.earlier, *record.later])

    def _dep_had_rows_of(self, dep: Path, digest: str, path: Path, run: Run, record: Record) -> bool:
        """Whether a dep, with this MD5, was the present held-out file, a folder that held it, or a part of it."""
        if digest in self._digests[path] and (dep == path or path in self.held_out.tests):
            return True
        if dep == path or not overlaps(dep, path):
            return False
        listing = self._listing(digest)
        if listing is not None and path.is_relative_to(dep):
            if not path.is_dir():
                return any(entry["md5"] in self._digests[path] for entry in listing)
            for entry in listing:
                file = dep / entry["relpath"]
                if file.is_relative_to(path) and _md5(read_from_disk(file) or b"") == entry["md5"]:
                    return True
            return False
        return self._was_as_now(path, run, record)

    def _listing(self, digest: str) -> list[dict[str, str]] | None:
        """List the files of a folder by its MD5. DVC's cache has that list only for a folder that was an output."""
        if not digest.endswith(".dir"):
            return None
        for cache in (self._repo.cache.local, self._repo.cache.legacy):
            content = read_from_disk(Path(cache.oid_to_path(digest)))
            if content:
                return list(json.loads(content))
        return None

    def _was_as_now(self, path: Path, run: Run, record: Record) -> bool:
        """Whether a held-out file had its present bytes at a run. Unless something shows otherwise, it had."""
        others = [*record.runs, *record.earlier]
        # Its maker knows best, since another stage's entry may be stale.
        noted = [other.outs[path] for other in others if path in other.outs]
        noted += [other.deps[path] for other in others if path in other.deps and commands.runs(other.command, "split")]
        if noted:
            return noted[0] in self._digests[path]
        if any(stage.writes(path) for stage in self.held_out.splitting):
            # No split had written it yet, if its own pipeline's lock shows none, or the run cache only a later one.
            is_own_lock = record.commit is not None and run.folder == self.root
            was_written_later = any(path in later.outs for later in record.later)
            return not is_own_lock and not was_written_later
        committed = self._committed(record, path)
        if committed is not None:
            return _md5(committed) in self._digests[path]
        noted = [other.deps[path] for other in others if path in other.deps]
        return not noted or not self._digests[path].isdisjoint(noted)

    def _committed(self, record: Record, file: Path) -> bytes | None:
        """Read a file as it was in the record's commit, if git has it there."""
        if record.commit is None:
            return None
        name = os.path.relpath(file, self.root)
        answer = Git(self.root).attempt("cat-file", "blob", f"{record.commit}:./{name}")
        if answer.code:
            return None
        return answer.output

    def _script(self, run: Run, record: Record, file: Path) -> bytes | None:
        """Read a script as it was at a run, if the record has its MD5, and the disk or git still has those bytes."""
        if file not in run.deps:
            return None
        content = read_from_disk(file)
        if content is None or _md5(content) != run.deps[file]:
            content = self._committed(record, file)
        if content is None or _md5(content) != run.deps[file]:
            return None
        return content


def _leads_to(run: Run, ends: Sequence[Path], others: Sequence[Run]) -> bool:
    """Whether what a run wrote went into one of these files, or into any run of `holdgate split`."""
    chain = [run]
    for earlier in chain:
        if commands.runs(earlier.command, "split") or earlier.wrote_any(ends):
            return True
        for later in others:
            if later not in chain and earlier.wrote_any(later.deps):
                chain.append(later)
    return False


def _may_be_a_path(value: str) -> bool:
    return ("/" in value or "." in value) and value.isprintable() and len(value) < 255


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
