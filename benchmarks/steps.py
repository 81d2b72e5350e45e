"""Where the processor time of one `holdgate check` goes, with its steps run one after another.

Usage, in the folder that speed.py filled: steps.py FILE [K]
"""

import sys
import time
from contextlib import contextmanager
from importlib import import_module

from holdgate.cli import startup


@contextmanager
def step(name):
    start = time.process_time()
    yield
    print(f"{name}: {time.process_time() - start:.2f} s")


def main(file, *top_k):
    startup.tune()
    with step("import, and compile the page's template"):
        for name in ("holdgate.workflow.checking", "scipy.special", "pandera.polars"):
            import_module(name)
        import_module("holdgate.reports.page").template()
        from holdgate.config.loading import find_params, overridden
        from holdgate.reports.result import Result
        from holdgate.rows.counting import Reader, count
        from holdgate.rows.schema import source_batches
        from holdgate.workflow.submission import submitted
    with step("find the columns"):
        submission = submitted(overridden(find_params(None), {"top_k": top_k}), "validation", file)
    with step("hash the file"):
        digests = submission.digests()
    with step("read, check and count"):
        counted = count(submission.layout, Reader(submission.contracts), mistakes=True)
    with step("judge, and write the reports"):
        Result.model_construct(**dict(submission.judged(counted, digests))).save("reports")
    source = submission.layout.sources[0]
    with step("for comparison, only read"):
        for _ in source_batches(source, source.table.parts[0]):
            pass


if __name__ == "__main__":
    main(*sys.argv[1:])
