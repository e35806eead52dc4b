"""Rule sets in which the compiler finds work, among rules that use the rest of the language."""

from tests.engines.generated_rules import MARKERS, PATTERNS, TAGS, Generator

_SETTINGS = ("p", "q", "n")
_READ = (
    "ARGS",
    "ARGS",
    "ARGS|REQUEST_COOKIES",
    "ARGS|!ARGS:a",
    "REQUEST_BODY",
    "ARGS_NAMES|XML:/*",
)
_RARE = ("^ab$", "(?i)^a b", "<s", "a/b", "^ab|2", "é", r"\d{3}", "(?i)ab|or|yw|xx", "ab|2|-1|<s")
_STEPS = (
    *("lowercase", "urlDecodeUni", "htmlEntityDecode", "removeNulls", "utf8toUnicode", "trim"),
    *("replaceComments", "cmdLine", "removeWhitespace", "compressWhitespace", "normalizePath"),
)
_LEFTOVERS = ("MATCHED_VAR", "MATCHED_VARS", "MATCHED_VARS_NAMES", "TX:0")
_STATE = "TX:n|TX:m|TX:p|TX:q|TX:0|TX:1|TX:/^k_/|IP:n"
_LAST = "phase:5,pass,t:none"
# Logs the state once any skip has ended.
_REPORT = "\n".join(
    [
        *(f"SecMarker {name}" for name in MARKERS),
        f'SecRule {_STATE} "@unconditionalMatch" "id:910,{_LAST},nolog,t:hexEncode,'
        "setvar:'tx._all=%{tx._all} %{MATCHED_VAR_NAME}~%{MATCHED_VAR}'\"",
        f'SecRule TX:_all "@unconditionalMatch" "id:911,{_LAST},log,t:sha1,t:hexEncode"\n',
    ]
)


class Programs(Generator):
    def rule_set(self):
        self._wild = self.pick((1, 0, 0, 3))
        self._usual = (self.pick(_READ), self.steps())
        # Apache has no phase 0.
        return super().rule_set().replace("phase:0", "phase:1") + _REPORT

    def rule(self, number):
        """Several for each id that the others can name."""
        kinds = (self.detecting,) * 5 + (self.setting,) * 2 + (self.level, self.excluding)
        numbers = (number, 10 + number, 20 + number)[: self.pick((3, 2, 1))]
        wild = super().rule
        return "\n".join(self.pick(kinds + (wild,) * self._wild)(each) for each in numbers)

    def head(self, number, *actions):
        tags = self.some(lambda: f"tag:{self.pick(TAGS)}", 0, 1)
        words = (f"id:{number}", f"phase:{self.pick(self.phases)}", *actions, *tags)
        return '"' + ",".join(filter(None, words)) + '"'

    def steps(self):
        return ",".join(f"t:{each}" for each in self.some(lambda: self.pick(_STEPS), 0, 1, 2, 3))

    def detecting(self, number):
        targets = self.pick(_READ) if self.one_in(5) else self._usual[0]
        steps = self.steps() if self.one_in(4) else self._usual[1]
        pattern = self.pick(PATTERNS if self.one_in(8) else _RARE)
        extra = self.pick(("", "", "capture", "setvar:tx.m=+1", "chain"))
        actions = self.head(number, self.pick(("pass", "pass", "block")), "log", steps, extra)
        rule = f'SecRule {targets} "@rx {pattern}" {actions}'
        link = f'\nSecRule {self.pick(_LEFTOVERS)} "@rx {self.pick(PATTERNS)}" "t:none"'
        return rule + link * (extra == "chain")

    def setting(self, number):
        key, value = self.pick(_SETTINGS), self.pick(("1", "2", "+1", "%{tx.p}"))
        actions = self.head(number, "pass", "nolog", "t:none", f"setvar:tx.{key}={value}")
        start = self.pick(("SecAction", f'SecRule &TX:{key} "@eq 0"', 'SecRule ARGS:a "@rx 1"'))
        return f"{start} {actions}"

    def level(self, number):
        test = self.pick(("@lt 2", "@eq 1", "!@eq 1", "@ge %{tx.q}"))
        actions = self.head(number, "pass", "nolog", f"skipAfter:{self.pick(MARKERS)}")
        return f'SecRule {self.pick(("", "&"))}TX:{self.pick(_SETTINGS)} "{test}" {actions}'

    def excluding(self, number):
        tag = self.pick(TAGS)
        control = self.pick((f"ByTag={tag}", f"TargetByTag={tag};{self.plain_target()}"))
        actions = self.head(number, "pass", "nolog", f"ctl:ruleRemove{control}")
        return f'SecRule {self.pick(("ARGS:b", "REQUEST_URI"))} "@rx a" {actions}'
