"""YAML files, read so that no value changes its meaning on the way."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from holdgate.errors import InputError
from holdgate.phrases import quoted

MAX_BYTES = 1_000_000


class _AsTyped(yaml.BaseLoader):
    """Keeps `no`, `010` and `0.7` as text, and refuses a key that would replace an earlier one."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{quoted(key.value)} is repeated", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_document(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file, with every scalar as the text that was typed."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 1 MB. Move the bulk of it to another file.")
        # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
        document = yaml.load(text, _AsTyped)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with spaces, not tabs." if "\\t" in str(error.problem) else "Correct that line."
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}. {fix}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(document, dict | None):
        raise InputError(f"{path} must hold `key: value` lines, with a space after each colon.")
    return document or {}
