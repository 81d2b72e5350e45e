"""Which columns of a data set are its label, id, group and time."""

from dataclasses import field

from holdgate.config.data import Data
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.relabelling import Relabelling
from holdgate.frozen import frozen


@frozen
class Columns:
    label: str | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    time_is_feature: bool = False
    multilabel: bool = False
    relabelling: Relabelling = field(default_factory=Relabelling)
    # What the user says of the other columns. Without it, only plain numbers are read as numbers.
    data: Data | None = None

    @property
    def time_format(self) -> str | None:
        return self.data.time_format if self.data else None

    @staticmethod
    def stated_in(params: Params) -> "Columns":
        if problems := params.relabelling_problems():
            raise InputError(*problems)
        data = params.data
        rules = Relabelling.of(params)
        return Columns(data.label, data.id, data.group, data.time, data.time_is_feature, params.multilabel, rules, data)
