"""`@frozen` gives what `@dataclass(frozen=True)` would."""

import pickle
from dataclasses import asdict, field, replace

from holdgate.frozen import frozen


@frozen
class Point:
    x: int
    y: int = 0
    secret: str = field(default="", compare=False, repr=False)


@frozen
class Other(Point):
    pass


@frozen(eq=False)
class Unique:
    x: int


def test_instances_are_equal_and_hash_alike_by_their_class_and_compared_fields():
    assert len({Point(1), Point(1, 0, "a"), pickle.loads(pickle.dumps(Point(1)))}) == 1
    assert Point(1) not in (Point(2), Point(1, 1), Other(1), (1, 0))


def test_without_eq_an_instance_equals_only_itself():
    one = Unique(1)
    assert len({one, one, Unique(1)}) == 2


def test_a_field_can_be_kept_out_of_the_repr():
    assert repr(Point(1, 2, "key")) == "Point(x=1, y=2)"


def test_the_functions_for_dataclasses_work():
    assert asdict(replace(Point(1), y=2)) == {"x": 1, "y": 2, "secret": ""}
