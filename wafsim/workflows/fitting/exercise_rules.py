"""Generated rule sets that use every unit of work, in varying mixes.

They are as large as real ones, because a rule costs more once the rules overflow the caches.
"""

import re
import string
from collections.abc import Iterator
from itertools import count
from random import Random

from wafsim.seclang.vocabulary import TRANSFORMATIONS
from wafsim.workflows.fitting.words import phrase, word

_FAMILIES_IN_A_SET = 75
_FAMILY_SIZES = (1, 1, 2, 3, 6, 12)
_SETTINGS = """\
SecRuleEngine DetectionOnly
SecRequestBodyAccess On
SecResponseBodyAccess On
SecResponseBodyMimeType text/html application/json
SecRule REQUEST_HEADERS:Content-Type "@contains json" \\
    "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
SecRule REQUEST_HEADERS:Content-Type "@contains xml" \\
    "id:2,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
"""
_TARGETS = (
    "ARGS", "ARGS", "ARGS", "ARGS", "ARGS_NAMES", "ARGS_NAMES", "ARGS_GET", "REQUEST_COOKIES",
    "REQUEST_COOKIES", "REQUEST_COOKIES_NAMES", "REQUEST_HEADERS", "REQUEST_HEADERS_NAMES",
    "REQUEST_HEADERS:User-Agent", "REQUEST_HEADERS:Referer", "REQUEST_HEADERS:Content-Type",
    "REQUEST_HEADERS:/^accept/", "REQUEST_URI", "REQUEST_FILENAME", "REQUEST_METHOD",
    "REQUEST_LINE", "REQUEST_BODY", "FILES", "XML:/*", "XML://@*", "&ARGS", "&REQUEST_HEADERS:Host",
    "ARGS:/id$/",
)  # fmt: skip
_RESPONSE_TARGETS = ("RESPONSE_BODY", "RESPONSE_BODY", "RESPONSE_HEADERS", "RESPONSE_STATUS")
_STEPS = sorted(TRANSFORMATIONS.names - {"none", "phpArgsNames"})
_TEXT_STEPS = [s for s in _STEPS if not re.search("base64|[hH]ex|Encode|md5|sha1|parity|length", s)]
_REGEX_PIECES = (
    r"\s*", r"\s+", r"\W", r"[^a-z]", r"[\s(]", r"\d+", r"[a-z]+=", r".{0,8}", r"\b", "(?:;|,)?",
)  # fmt: skip
# Classes, because PCRE2 first looks for a pattern's last literal, and gives up at once without it.
_ENDINGS = [f"[{letter}#][!~]" for letter in string.ascii_lowercase]
_PHRASE_STARTS = ("./", "abcdef./", string.ascii_lowercase, string.ascii_lowercase + "$%-./<@_01")
_SETTING_COUNT = 50


def exercise_rules(seed: int) -> str:
    """The seed also decides how many exclusions and removals slow the other rules down."""
    return _SETTINGS + "\n".join(_Writer(Random(seed), seed).statements()) + "\n"


class _Writer:
    def __init__(self, random: Random, variant: int) -> None:
        self._random = random
        self._variant = variant
        self._ids = count(100)
        self._detections: list[int] = []
        self._settings = [f"{word(random)}_{word(random)}" for _ in range(_SETTING_COUNT)]
        self._tags = [word(random) + f"/{word(random)}" * (n % 3) for n in range(40)]

    def statements(self) -> Iterator[str]:
        random = self._random
        yield from self._set_up()
        kinds = (self._family, self._tests_of_settings, self._block_that_is_skipped)
        for _ in range(_FAMILIES_IN_A_SET):
            yield from random.choices(kinds, (10, 10, 3))[0]()
        for rule in random.sample(self._detections, self._variant % 3 * 20):
            for _ in range(random.randint(1, 4)):
                key = random.choice((word(random), f"/^{word(random)}/"))
                yield f'SecRuleUpdateTargetById {rule} "!REQUEST_COOKIES:{key}"'
        if self._variant % 4 == 2:
            yield f'SecRuleRemoveByTag "{word(random)}"'

    def _set_up(self) -> Iterator[str]:
        random, settings = self._random, list(self._settings)
        while settings:
            size = random.choice((1, 1, 1, 1, 2, 5, 16))
            keys, settings = settings[:size], settings[size:]
            actions = [*self._labels(), *(f"setvar:tx.{key}=1" for key in keys)]
            head = random.choice(("SecAction", f'SecRule &TX:{keys[0]} "@eq 0"'))
            yield f'{head} "id:{next(self._ids)},phase:1,pass,nolog,{",".join(actions)}"'
        by_tag, by_id = (0, 1, 0, 3)[self._variant % 4], (0, 0, 12, 3)[self._variant % 4]
        controls = [
            *(f"ruleRemoveTargetByTag={word(random)};ARGS:{word(random)}" for _ in range(by_tag)),
            *(f"ruleRemoveTargetById={n};ARGS:{word(random)}" for n in range(200, 200 + by_id)),
        ]
        for control in controls:
            yield f'SecAction "id:{next(self._ids)},phase:1,pass,nolog,ctl:{control}"'

    def _family(self) -> Iterator[str]:
        """Detection rules in a row that share their targets, transformations and tags."""
        random = self._random
        phase = random.choices((1, 2, 4), (2, 7, 1))[0]
        size = 1 if phase == 4 else random.choice((1, 1, 2, 4, 6, 8))
        variables = _RESPONSE_TARGETS if phase == 4 else _TARGETS
        targets = list(dict.fromkeys(random.choices(variables, k=size)))
        for name in ("ARGS", "REQUEST_COOKIES", "REQUEST_HEADERS"):
            if name in targets and random.random() < 0.2:
                targets.append(f"!{name}:" + random.choice((word(random), f"/^{word(random)}/")))
        # After a hash or an encoding, no operator would see text.
        pool = _STEPS if random.random() < 0.4 else _TEXT_STEPS
        steps = [f"t:{step}" for step in random.sample(pool, random.choice((0, 1, 1, 2, 3, 5)))]
        shared = [f"phase:{phase}", "pass", "t:none", *steps, *self._labels()]
        for _ in range(random.choice(_FAMILY_SIZES)):
            yield self._detection("|".join(targets), shared)

    def _detection(self, targets: str, shared: list[str]) -> str:
        random = self._random
        operator, matches_all = self._operator()
        self._detections.append(next(self._ids))
        actions = [f"id:{self._detections[-1]}", *shared, f"msg:'{word(random)}'"]
        actions += random.sample(("capture", "logdata:'%{MATCHED_VAR_NAME}: %{TX.0}'"), 1)
        actions += ["multiMatch"] * (not matches_all and random.random() < 0.08)
        actions += ["nolog"] * (matches_all and random.random() < 0.7)
        rule = f'SecRule {targets} "{operator}" "{",".join(actions + self._assignments())}'
        if random.random() < 0.1:
            return f'{rule},chain"\n    SecRule REQUEST_METHOD "@streq POST" "t:none"'
        return rule + '"'

    def _tests_of_settings(self) -> Iterator[str]:
        random = self._random
        comparison = random.choice(("eq", "eq", "ge", "gt", "le", "lt", "streq", "within"))
        shared = [f"phase:{random.randint(1, 5)}", "pass", "nolog", *self._labels()]
        for _ in range(random.choice(_FAMILY_SIZES)):
            key, other = random.sample(self._settings, 2)
            ending = random.choice(("", ".*", "_[a-z]+"))
            pattern = f"TX:/^{key[: random.randint(3, 14)]}{ending}/"
            others = (f"&TX:{key}", "REQBODY_ERROR", "REQUEST_METHOD", pattern)
            target = random.choices((f"TX:{key}", *others), (30, 5, 1, 2, 1))[0]
            argument = random.choice(("0", "1", "2", f"%{{tx.{other}}}"))
            actions = ",".join([f"id:{next(self._ids)}", *shared, *self._assignments()])
            yield f'SecRule {target} "@{comparison} {argument}" "{actions}"'

    def _block_that_is_skipped(self) -> Iterator[str]:
        marker, key = f"END-{next(self._ids)}", self._random.choice(self._settings)
        yield from [
            f'SecRule TX:{key} "@lt 2" "id:{next(self._ids)},phase:{n},nolog,skipAfter:{marker}"'
            for n in (1, 2, 4)
        ]
        for _ in range(self._random.randint(0, 8)):
            yield from self._family()
        yield f"SecMarker {marker}"

    def _operator(self) -> tuple[str, bool]:
        """And whether nearly every value matches it."""
        random = self._random
        starts, size = random.choice(_PHRASE_STARTS), random.choice((3, 10, 40, 400))
        macro = f"%{{tx.{random.choice(self._settings)}}}"
        plain = ["beginsWith", "contains", "containsWord", "endsWith", "streq", "strmatch"]
        choices = {
            f"@rx {self._pattern()}": 40,
            f"@rxGlobal {self._pattern()}": 1,
            f"@rx ^{macro}{word(random)}": 0.3,
            "@pm " + " ".join(phrase(random, starts) for _ in range(size)): 10,
            f"@{random.choice(plain)} {random.choice((word(random), macro + '~'))}": 8,
            "@detectSQLi": 3,
            "@detectXSS": 3,
            "@validateByteRange 1-255": 1.5,
            "@validateUrlEncoding": 1,
            "@validateUtf8Encoding": 1,
            "@ipMatch 198.51.100.0/24,2001:db8::/32": 1,
            r"@verifyCC \d{13,16}": 0.5,
            f"@{random.choice(('gt', 'eq'))} 99999999": 1,
            f"@rx [a-z]+.{{0,{random.randint(1, 9)}}}[!~]": 2,
            "@rx ^(.)(.*)$": 1.5,
            "@unconditionalMatch": 0.7,
        }
        (chosen,) = random.choices(list(choices), list(choices.values()))
        return chosen, chosen in list(choices)[-2:]

    def _pattern(self) -> str:
        random = self._random

        def branch() -> str:
            start = random.choice(("", "", r"\b", random.choice("<=%/;"), r"[\s;]", r"\W"))
            return start + word(random) + random.choice(_REGEX_PIECES) + random.choice(_ENDINGS)

        branches = "|".join(branch() for _ in range(random.choice((1, 1, 1, 2, 4, 12, 30, 90))))
        return random.choice(("", "(?i)")) + random.choice(("", "", "", "^")) + f"(?:{branches})"

    def _labels(self) -> list[str]:
        tags = self._random.sample(self._tags, self._random.choice((0, 1, 1, 3, 6, 10)))
        return ["ver:'1'", *(f"tag:'{tag}'" for tag in tags)]

    def _assignments(self) -> list[str]:
        random = self._random
        forms = ("+1", "+%{{tx.{}}}", "1", "%{{tx.{}}}")
        return [
            f"setvar:tx.sum{random.randrange(8)}={form.format(random.choice(self._settings))}"
            for form in random.choices(forms, k=random.choice((0, 0, 1, 2)))
        ]
