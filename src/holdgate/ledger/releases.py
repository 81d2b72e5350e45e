"""Releases: each is a model under a name, and rests on a look. Several can share one look, and one may be live."""

from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.ledger.accounts import History
from holdgate.ledger.events import Look, Promotion, Replay
from holdgate.phrases import quoted

_SHORTEST_HASH = 8


@frozen
class Release:
    """A model under a name. `event` made the release, and is its look or a replay of that look."""

    event: Look | Replay
    look: Look

    @property
    def name(self) -> str:
        """The name that it was given, or else the start of its id."""
        return self.event.name or self.event.id[:_SHORTEST_HASH]

    @property
    def model(self) -> str | None:
        return self.event.model or self.look.model


def releases_of(history: History) -> list[Release]:
    """List a project's releases, the oldest first. Those that did not pass are among them."""
    looks = {look.id: look for look in history.of_kind(Look)}
    releases = []
    for event in history.events:
        if type(event) is Look:
            releases.append(Release(event, event))
        elif type(event) is Replay and event.look in looks:
            releases.append(Release(event, looks[event.look]))
    return releases


def release_on(history: History, look: Look, model: str | None, name: str | None = None) -> Release:
    """Find the release that rests on this look with this model: that of this name if there is one, else the first."""
    on_look = [Release(look, look)]
    on_look += [Release(replay, look) for replay in history.replays_of(look)]
    with_model = [release for release in on_look if model in (None, release.model)]
    if not with_model:
        return on_look[0]
    for release in with_model:
        if release.name == name:
            return release
    return with_model[0]


def live_release(history: History) -> Release | None:
    """Find the release that was promoted last."""
    promotions = history.of_kind(Promotion)
    if not promotions:
        return None
    for release in releases_of(history):
        if release.event.id == promotions[-1].release:
            return release
    return None


def find_releases(history: History, wanted: str) -> list[Release]:
    """List the releases that have this name, or else whose id or model's hash starts with it, the oldest first."""
    releases = releases_of(history)
    named = [release for release in releases if release.event.name == wanted]
    if named:
        return named
    by_id = [release for release in releases if wanted and release.event.id.startswith(wanted)]
    if len(by_id) > 1:
        raise InputError(f"More than one look starts with {quoted(wanted)}. Give more of its id.")
    if by_id or len(wanted) < _SHORTEST_HASH:
        return by_id
    by_model = [release for release in releases if (release.model or "").startswith(wanted.lower())]
    if len({release.model for release in by_model}) > 1:
        raise InputError(f"More than one model's hash starts with {quoted(wanted)}. Give more of it.")
    return by_model


def find_release(history: History, wanted: str | None) -> Release:
    """Give the last release that `find_releases` finds, or with nothing wanted the last of all."""
    if wanted is None:
        releases = releases_of(history)
        description = "release"
    else:
        releases = find_releases(history, wanted)
        description = f"release {quoted(wanted)}"
    if not releases:
        raise InputError(f"The ledger has no {description}. `holdgate history` lists those that it has.")
    return releases[-1]
