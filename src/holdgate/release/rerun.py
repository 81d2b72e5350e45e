"""Running an earlier release on today's rows, with its own preparation, in a folder of its own."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

import polars as pl
from ruamel.yaml import YAML

from holdgate.config import secrets
from holdgate.config.loading import PARAMS_FILE
from holdgate.config.rules import Split
from holdgate.errors import InputError, Refusal
from holdgate.files.cells import as_ids, as_text
from holdgate.files.digests import model_digest, model_files
from holdgate.files.image_pointers import with_images_loaded
from holdgate.files.options import ReadOptions
from holdgate.files.parquet import write_parquet
from holdgate.files.table import open_table
from holdgate.frozen import frozen
from holdgate.ledger.git import Git
from holdgate.ledger.releases import Release
from holdgate.phrases import listed, printable, quoted
from holdgate.project.project import Project
from holdgate.project.recipe import Recipe
from holdgate.project.stored_files import restore
from holdgate.splits.assignment import row_ids
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import read_stored
from holdgate.splits.manifest import Manifest
from holdgate.splits.places import places_in
from holdgate.splits.reading import read_datasets

_PREPARED = Path("data/prepared")
# Where a model that neither git nor DVC keeps can be put by hand.
BY_HAND = Path("release/baseline")


@frozen
class Rerun:
    """`manifest` is today's, and `scratch` an empty folder, which stands for the top of the repository."""

    project: Project
    manifest: Manifest
    release: Release
    recipe: Recipe
    split: Split
    scratch: Path

    @cached_property
    def folder(self) -> Path:
        """Where the commands run. A pipeline in a subfolder may keep its model or scripts above itself."""
        return self.scratch / Git(self.project.root).prefix()

    def predict(self, changes: list[str]) -> tuple[Path, str | None]:
        """Give the release's predictions, and any doubt about them. `changes` are those in preparation since."""
        self._restore_files()
        rows = self._present_rows()
        doubt = None
        if changes:
            own = None
            if not self.project.params.data.adopted:
                own = self._prepared_its_way(rows[self.manifest.id])
            if own is None:
                doubt = f"{listed(changes)} changed since, and its own preparation cannot be run on these rows"
            else:
                rows = own
        self._lay_out(rows)
        for command in self.recipe.predict:
            self._run(command)
        return self.folder / self.recipe.predictions, doubt

    def _restore_files(self) -> None:
        root = self.project.root
        by_hand = list(model_files(root / BY_HAND)) if (root / BY_HAND).is_dir() else []
        lost = []
        for name in (*self.recipe.files, self.recipe.model):
            if not (self.folder / name).resolve().is_relative_to(self.scratch.resolve()):
                raise Refusal(f"The recipe of {quoted(self.release.name)} names {quoted(name)}, outside the project.")
        for name, stored in self.recipe.files.items():
            target = (self.folder / name).resolve()
            if not restore(stored, target, root, [root / name, *by_hand]):
                lost.append(name)
        model = self.folder / self.recipe.model
        is_model_lost = not model.exists() or model_digest(model) != self.release.model
        if is_model_lost and self._take_model_by_hand(model):
            lost = [name for name in lost if not Path(name).is_relative_to(self.recipe.model)]
        elif is_model_lost:
            lost.append(self.recipe.model)
        if lost:
            raise Refusal(
                f"The live release {quoted(self.release.name)} needs {listed(dict.fromkeys(lost))} as it was then, "
                "which is neither here, nor in git, nor in DVC's cache or remote. Commit and `dvc push` it in the "
                f"clone that released it, or put a copy in {BY_HAND}/."
            )
        self._point_params_at_present_data()

    def _take_model_by_hand(self, target: Path) -> bool:
        """Link to a copy that has the release's hash, for a release that recorded no hashes of its files."""
        root = self.project.root.resolve()
        for copy in (root / self.recipe.model, root / BY_HAND / Path(self.recipe.model).name):
            if copy.exists() and not target.is_dir() and model_digest(copy) == self.release.model:
                target.unlink(missing_ok=True)
                target.symlink_to(copy)
                return True
        return False

    def _point_params_at_present_data(self) -> None:
        yaml = YAML()
        yaml.preserve_quotes = True
        document = yaml.load(self.folder / PARAMS_FILE)
        section = document.get("holdgate") or {}
        data = section["data"] if "data" in section else document["data"]
        for key in ("path", "validation", "test", "images"):
            data.pop(key, None)
            file = getattr(self.project.params.data, key)
            if file:
                data[key] = str((self.project.root / file).resolve())
        yaml.dump(document, self.folder / PARAMS_FILE)

    def _present_rows(self) -> pl.DataFrame:
        places = places_in(self.project.root)
        file = places.test_features if self.split == "test" else places.splits[self.split]
        return read_stored(self.project.root / file).drop([self.manifest.label]).collect()

    def _prepared_its_way(self, ids: pl.Series) -> pl.DataFrame | None:
        """These rows as the release's own stages prepare them. None where they cannot be told among its output."""
        for command in self.recipe.prepare:
            self._run(command)
        key = self.manifest.id
        parts = []
        for part in self.project.params.data.files():
            file = _PREPARED / f"{part}.parquet"
            if not (self.folder / file).is_file():
                continue
            rows = self._with_present_ids(file, part)
            if rows is not None:
                parts.append(rows)
        wanted = ids.cast(pl.String).to_frame(key)
        # A split comes from one file, unless a renewal has retired the rows of a test file into it.
        for rows in (*parts[::-1], pl.concat([wanted.clear(), *parts], how="diagonal_relaxed")):
            found = wanted.join(rows.unique(key, keep="none"), on=key, maintain_order="left")
            if found.height == len(ids):
                return found.drop(self.recipe.columns["label"], strict=False)
        return None

    def _with_present_ids(self, file: Path, part: str) -> pl.DataFrame | None:
        """The release's prepared rows of one file, under the ids that today's split gives them."""
        key = self.manifest.id
        table = open_table(self.folder / file, ReadOptions())
        rows = read_stored(self.folder / file).collect()
        own_id = table.find("id" if self.manifest.seal and part == "test" else key)
        if own_id and (self.project.params.data.id != "none" or self.manifest.seal):
            return rows.drop(own_id).with_columns(as_ids(rows[own_id]).cast(pl.String).alias(key))
        # Ids that are made of a row's content differ between two preparations, so rows are matched by their place.
        if not (self.project.root / file).is_file():
            return None
        params = self.project.params
        today = open_table(self.project.root / file, ReadOptions())
        today_rows = read_stored(self.project.root / file)
        (present,) = read_datasets([today], Columns.stated_in(params), params.classes)
        label = self.manifest.label
        if label not in rows.columns or label not in today_rows.columns:
            return None
        if not as_text(rows[label]).equals(as_text(today_rows[label])):
            return None
        return rows.drop(key, strict=False).with_columns(row_ids(present).alias(key))

    def _lay_out(self, rows: pl.DataFrame) -> None:
        """Give the release's commands these rows as the test features, with a manifest of its own columns."""
        places = places_in(self.project.root)
        own = {name: value for name, value in self.recipe.columns.items() if name != "id"}
        if self.manifest.sources:
            sources = {name: str((self.project.root / file).resolve()) for name, file in self.manifest.sources.items()}
            own["sources"] = sources | {"test": sources[self.split]}
        if self.split != "test":
            own["seal"] = None
        for file in (places.manifest, places.test_features):
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / places.manifest).write_text(self.manifest.model_copy(update=own).model_dump_json())
        features = self.folder / places.test_features
        with features.open("wb") as output:
            write_parquet(with_images_loaded([rows]), features, output)

    def _run(self, command: str) -> None:
        keys = (secrets.IDENTITY, secrets.SIGNING_KEY)
        environment = {name: value for name, value in os.environ.items() if name not in keys}
        code = subprocess.call(command, shell=True, cwd=self.folder, env=environment)
        if code:
            raise InputError(
                f"The live release {quoted(self.release.name)} cannot predict these rows: `{printable(command)}` "
                f"exited with {code}. Give it the columns and packages that it had, or promote another release."
            )
