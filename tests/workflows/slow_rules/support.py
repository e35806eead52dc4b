"""Rules and subjects, and clocks that read no time."""

import tempfile
from pathlib import Path

from wafsim.engines.native.transformations import transformation_table
from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules
from wafsim.workflows.slow_rules.examination import Examiner
from wafsim.workflows.slow_rules.reach import Reach
from wafsim.workflows.slow_rules.spelling import Speller
from wafsim.workflows.slow_rules.subject import Subject

TABLE = transformation_table(V3)
SETTINGS = "SecRuleEngine On\nSecRequestBodyAccess On\n"
BODY = Reach("ARGS", 2**20, "the limit")

# With a clock that stands still, only PCRE2's count of steps can make a finding.
BY_STEPS = Examiner(TABLE, clock=lambda: 0)


def ruleset_of(text, dialect=V3):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.conf").write_text(SETTINGS + text)
        return load_rules([folder], dialect)


def subject_of(pattern, transformations="", operator="rx", reach=BODY, dialect=V3, limits=()):
    steps = tuple(transformations.split())
    return Subject(operator, pattern.encode(), steps, reach, dialect, limits)


def speller_of(transformations="", forbidden=b""):
    return Speller([(name, TABLE[name]) for name in transformations.split()], forbidden)
