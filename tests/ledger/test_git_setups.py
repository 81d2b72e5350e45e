"""The ledger in git as teams set it up."""

import os
from pathlib import Path

import pytest
from support import sh

from holdgate.errors import Refusal
from holdgate.ledger.branch import Addition, Branch, stored_file, stored_name
from holdgate.ledger.events import Restoration
from holdgate.ledger.git import Git

pytestmark = pytest.mark.usefixtures("team")


def record(files):
    event = Restoration(who="Tester", commit=None, project="", reason="to hold a file")
    return Branch.at(Path(), None).append(lambda _: Addition([event], files))


def test_a_large_file_is_stored_compressed_and_read_back_checked(team):
    small, large = b"[0]", b"[0, 1]" * 400_000
    assert stored_file(small, "report") == (stored_name(small, "report"), small)
    name, packed = stored_file(large, "report")
    assert (name.endswith(".json.gz"), len(packed) < len(large) / 50) == (True, True)
    cut, other = (stored_file(large + ending, "report")[0] for ending in (b"cut", b"other"))
    record({name: packed, cut: packed[:-9], other: packed})
    stored = Branch.at(team.clone("second"), None).read()
    assert stored.read(name) == large
    for altered in (cut, other):
        with pytest.raises(Refusal, match="missing or altered"):
            stored.read(altered)


def test_work_trees_share_one_git_folder_under_any_name(team):
    clone = Path.cwd().rename(team.folder / os.fsdecode(b"caf\xe9"))
    sh("git worktree add -q ../tree && mkdir -p ../tree/a/b", clone)
    top, inner, outside = Git(clone), Git(team.folder / "tree/a/b"), Git(team.folder)
    assert [git.common_folder() for git in (top, inner, outside)] == [clone / ".git", clone / ".git", None]
    assert [git.prefix() for git in (top, inner, outside)] == ["", "a/b", ""]
