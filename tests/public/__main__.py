"""Prints lines for the public list: `python -m tests.public [NAME...]`.

With names, such as harness.Cluster.advance, it prints their lines. With none, it prints the lines that the list lacks.
"""

import sys

from tests.public.promises import ADDED, RELEASED, line_for, read_lines, unlisted

names = sys.argv[1:]
for line in map(line_for, names) if names else unlisted(read_lines(RELEASED, *ADDED)):
    print(line)
