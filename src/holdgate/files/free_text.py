"""The one class that an answer in free text names."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from holdgate.errors import InputError
from holdgate.files.cells import as_ids
from holdgate.frozen import frozen
from holdgate.phrases import quoted

# Any run of marks and spaces but a lone space, which is by far the commonest and needs no replacing.
_BETWEEN_WORDS = r"[^\p{L}\p{N}\p{M}]{2,}|[^\p{L}\p{N}\p{M} ]"
# In these scripts no space parts the words, so a name may start and end at any character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_SAMPLE = 2_000


def as_words(texts: pl.Series) -> pl.Series:
    """Each text in lower case, with one space before and after each word, and no marks."""
    if (texts.str.len_bytes() != texts.str.len_chars()).any():
        texts = texts.str.normalize("NFKC").str.replace_all(_UNSPACED, " $0 ")
    return (" " + texts + " ").str.to_lowercase().str.replace_all(_BETWEEN_WORDS, " ").alias(texts.name)


@frozen
class FreeText:
    """A conversion of answers to classes. `classes` has the class of each name, by that name's words."""

    classes: Mapping[str, str]
    abstention: str
    pattern: str | None = None

    @staticmethod
    def of(names: Mapping[str, str], abstention: str, pattern: str | None) -> "FreeText":
        """Build the conversion from the class that each name stands for. Names must differ in their words."""
        classes: dict[str, str] = {}
        for words, name in zip(as_words(pl.Series(list(names), dtype=pl.String)), names, strict=True):
            if not words.strip():
                raise InputError(f"The class {quoted(name)} has no word to find in free text. Rename it with --map.")
            if classes.setdefault(words, names[name]) != names[name]:
                raise InputError(
                    f"In free text, {quoted(name)} cannot be told from {quoted(classes[words])}, since case and marks "
                    "are passed over. Give the model's decisions as labels, without --free-text or --extract."
                )
        if pattern is not None:
            _require_usable(pattern)
        return FreeText(classes, abstention, pattern)

    def __call__(self, cells: pl.Series) -> pl.Series:
        answers = as_ids(cells).fill_null("")
        sample = answers.head(_SAMPLE)
        if 2 * sample.n_unique() > len(sample):
            return self._classes_of(answers).alias(cells.name)
        distinct = answers.unique()
        return answers.replace_strict(distinct, self._classes_of(distinct), return_dtype=pl.String)

    def _classes_of(self, answers: pl.Series) -> pl.Series:
        """Find the class that each answer names. One that names none, or several, is an abstention."""
        if self.pattern is not None:
            answers = answers.str.extract(self.pattern, 1).fill_null("")
        words = as_words(answers)
        names = pl.Series(list(self.classes), dtype=pl.String)
        outcomes = list(dict.fromkeys([self.abstention, *self.classes.values()]))
        places = {outcome: place for place, outcome in enumerate(outcomes)}
        outcome_of_name = np.array([places[outcome] for outcome in self.classes.values()])

        mentions = words.str.extract_many(names.implode(), overlapping=True)
        counts = mentions.list.len().to_numpy().astype(np.int64)
        rows = np.repeat(np.arange(len(words)), counts)
        named = mentions.explode().drop_nulls().cast(pl.Enum(names)).to_physical().to_numpy()

        stands = np.ones(len(rows), np.bool_)
        has_several = counts > 1
        if has_several.any():
            among = has_several[rows]
            lengths = names.str.len_bytes().to_numpy()[named[among]]
            stands[among] = ~_is_within_another(words.filter(has_several), names, lengths)
        rows = rows[stands]
        named_outcomes = outcome_of_name[named[stands]]

        chosen = np.zeros(len(words), np.int64)
        chosen[rows] = named_outcomes
        chosen[rows[chosen[rows] != named_outcomes]] = places[self.abstention]
        return pl.Series(outcomes, dtype=pl.String).gather(chosen)


def _is_within_another(words: pl.Series, names: pl.Series, lengths: np.ndarray) -> np.ndarray:
    """For each name that was found in these texts, in order: whether it lies inside a longer one."""
    positions = words.str.find_many(names.implode(), overlapping=True)
    # Counted as if the texts were one, in which no name reaches from one text to the next.
    offsets = words.str.len_bytes().cast(pl.Int64).cum_sum().shift(1, fill_value=0).to_numpy()
    starts = positions.explode().to_numpy().astype(np.int64) + np.repeat(offsets, positions.list.len().to_numpy())
    ends = starts + lengths
    order = np.lexsort((-ends, starts))
    reach = np.maximum.accumulate(ends[order])
    is_within = np.zeros(len(starts), np.bool_)
    is_within[order[1:]] = ends[order[1:]] <= reach[:-1]
    return is_within


def _require_usable(pattern: str) -> None:
    try:
        pl.Series([""]).str.extract(pattern, 1)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"--extract {quoted(pattern)} cannot be used. Write it with no look-ahead, look-behind or back-reference."
        ) from error
