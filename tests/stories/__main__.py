"""Run many stories, and exit with 1 if one breaks an invariant.

    python -m tests.stories 0:200 [--steps 60] [--digest] [--verbose]

`--digest` prints a hash of each story's action log and final objects, to compare two commits or two hash seeds.
"""

import argparse
import sys
import traceback
import warnings
from pathlib import Path

from tests.stories.story import Story


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", help="FIRST:END, or one seed")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--digest", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    first, _, end = args.seeds.partition(":")
    seeds = range(int(first), int(end or int(first) + 1))
    failures = 0
    warnings.simplefilter("ignore")
    for seed in seeds:
        story = Story(seed, args.verbose)
        try:
            story.run(args.steps)
        except Exception as error:
            failures += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            print(
                f"seed {seed}: {type(error).__name__}: {str(error)[:300]} [{Path(frame.filename).name}:{frame.lineno}]",
                flush=True,
            )
            if args.verbose:
                traceback.print_exc()
        if args.digest:
            print(seed, story.digest())
        story.cluster.close()
    print(f"{len(seeds)} stories, {failures} with a violation")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
