"""A bounded sample of row hashes, enough to tell how much two sets of rows overlap."""

import base64
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from holdgate.frozen import frozen

Hashes = NDArray[np.uint64]
SAMPLE_SIZE = 65_536


@frozen(eq=False)
class Sample:
    """The smallest hashes of a set, in order. Below `reach` it holds every hash of the set."""

    hashes: Hashes

    @staticmethod
    def of(*parts: Hashes) -> "Sample":
        # That module loads polars, which a command that only reads stored samples does without.
        from holdgate.rows.hashing import distinct

        return Sample(distinct(*parts)[:SAMPLE_SIZE].copy())

    @staticmethod
    def gather(parts: Iterable[Hashes]) -> "Sample":
        """The sample of all these hashes, taken a part at a time to spare memory."""
        sample = Sample(np.zeros(0, np.uint64))
        for hashes in parts:
            sample = Sample.of(sample.hashes, hashes[hashes <= sample.reach])
        return sample

    @staticmethod
    def from_bytes(stored: bytes) -> "Sample":
        return Sample(np.frombuffer(stored, dtype=">u8").astype(np.uint64))

    def to_bytes(self) -> bytes:
        return self.hashes.astype(">u8").tobytes()

    @property
    def reach(self) -> np.uint64:
        if len(self.hashes) < SAMPLE_SIZE:
            return np.uint64(2**64 - 1)
        return np.uint64(self.hashes[-1])

    def holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        return np.isin(hashes, self.hashes)


def _decoded(value: Any) -> Sample:
    if isinstance(value, Sample):
        return value
    return Sample.from_bytes(base64.b64decode(str(value), validate=True))


StoredSample = Annotated[
    Sample,
    PlainValidator(_decoded),
    PlainSerializer(lambda sample: base64.b64encode(sample.to_bytes()).decode()),
]
