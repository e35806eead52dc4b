"""Whole rule sets and requests, drawn from one small vocabulary so that the rules often match.

Every draw is a `choice` of a `random.Random`, which Hypothesis supplies and shrinks. The plainest
option stands first. What is kept out, and why, is listed in docs/agreement.md.
"""

import json
from urllib.parse import quote

from tests.engines.harness import FORM, HOST
from wafsim.model.exchange import Exchange, Response
from wafsim.seclang.vocabulary import TRANSFORMATIONS

MARKERS = ("M", "N")
LONGEST_SKIP = 2
FILES = {"words.data": b"# words\nab\nselect\n", "networks.data": b"10.0.0.0/8\n192.0.2.1\n"}

KEYS = ("a", "b", "A", "ab")
WORDS = ("1", "a", "ab", "2", "AB", "a b", "0")
VALUES = (
    *WORDS * 4,
    *("", "-1", " a  B ", "%61b", "%zz", "6162", "YWI=", "a/../b", "&#97;b", "a\nb", "a\0b", "é"),
    *("1' or '1'='1", "<script>a</script>", "10.1.2.3", "a/*b*/b"),
    *("4111111111111111", "078-05-1120", "529.982.247-25", "1237010180"),
)
COLLECTIONS = (
    *("ARGS_GET", "ARGS_POST", "ARGS_NAMES", "ARGS_GET_NAMES", "ARGS_POST_NAMES", "FILES"),
    *("REQUEST_COOKIES", "REQUEST_COOKIES_NAMES", "REQUEST_HEADERS", "REQUEST_HEADERS_NAMES"),
    *("RESPONSE_HEADERS", "FILES_NAMES"),
)
OTHER_VARIABLES = (
    *("REQUEST_METHOD", "REQUEST_URI", "QUERY_STRING", "REQUEST_BASENAME", "REQUEST_BODY"),
    *("REMOTE_ADDR", "REQBODY_PROCESSOR", "REQBODY_ERROR", "ARGS_COMBINED_SIZE", "XML:/*"),
    *("RESPONSE_STATUS", "RESPONSE_BODY", "HIGHEST_SEVERITY", "RULE:id", "REQUEST_BODY_LENGTH"),
)
STATE = (
    *("TX:n", "TX:m", "TX:N", "TX:0", "TX:1", "TX:2", "TX:/^[nm]/", "TX:/^k_/", "TX:/^.$/"),
    *("IP:n", "SESSION:n", "GLOBAL:N", "IP"),
    *("MATCHED_VAR", "MATCHED_VAR_NAME", "MATCHED_VARS", "MATCHED_VARS_NAMES"),
)
KEY_PATTERNS = ("/^a/", "/b$/", "/^.$/", "'/^(a|b)$/'")
MACROS = (
    *("%{tx.n}", "%{TX.m}", "%{tx.0}", "%{tx.1}", "%{ARGS.a}", "%{MATCHED_VAR}"),
    *("%{MATCHED_VAR_NAME}", "%{REQUEST_METHOD}", "%{rule.id}", "%{REQUEST_HEADERS.b}"),
    "%{ip.n}",
)
PATTERNS = (
    *(".", "a", r"\d", "(a)(b)?", "^(.)(.*)$", "(x)?(.)", "(?i)^a", "^$", "b$", "a*", r"(\w)\W"),
    *("|a", r"a\xz?"),
)
PLAIN_OPERATORS = (
    *("@noMatch", "@detectSQLi", "@detectXSS", "@pm a 1", "@pm AB b"),
    *("@pmFromFile words.data", "@ipMatch 10.0.0.0/8,192.0.2.1", "@ipMatchFromFile networks.data"),
    *("@validateByteRange 97-122", "@validateUrlEncoding", "@validateUtf8Encoding"),
    *(r"@verifyCC \d{13,16}", r"@verifySSN \d{3}-\d\d-\d{4}", r"@verifySVNR \d{10}"),
    *(r"@verifyCPF \d{3}\.\d{3}\.\d{3}-\d\d", "@geoLookup"),
)
TEXT_OPERATORS = (
    *("contains", "streq", "beginsWith", "endsWith", "within", "containsWord", "strmatch"),
)
STEPS = (
    *("lowercase", "none", "length", "uppercase", "trim", "urlDecode") * 5,
    # No release of libmodsecurity has it.
    *sorted(TRANSFORMATIONS.names - {"phpArgsNames"}),
)
DISRUPTIVE = (
    *("pass",) * 12,
    *("", "block", "block", "block", "deny", "drop", "redirect:http://elsewhere.example/"),
    *("allow", "allow:phase", "allow:request"),
)
LOGGING = ("log", "nolog", "nolog", "auditlog", "noauditlog")
LIMITS = (
    *("SecArgumentsLimit 3", "SecRequestBodyNoFilesLimit 12", "SecResponseBodyMimeType text/plain"),
    *(
        f"Sec{side}BodyLimit {size}\nSec{side}BodyLimitAction {action}"
        for side, size in (("Request", 12), ("Response", 2))
        for action in ("Reject", "ProcessPartial")
    ),
)
TAGS = ("one", "two")
MESSAGES = ("first", "second")
IDS = range(1, 8)


class Generator:
    def __init__(self, random):
        self.pick = random.choice

    def one_in(self, count):
        return self.pick(range(count)) == count - 1

    def some(self, draw, *counts):
        return [draw() for _ in range(self.pick(counts))]

    # Rules

    def rule_set(self):
        settings = [
            f"SecRuleEngine {self.pick(('On', 'DetectionOnly'))}",
            f"SecRequestBodyAccess {'Off' if self.one_in(16) else 'On'}",
            f"SecResponseBodyAccess {'Off' if self.one_in(16) else 'On'}",
        ]
        settings += self.some(lambda: self.pick(LIMITS), 0, 0, 0, 1, 2)
        usual_phase = self.pick((2, 1, 2, 2, 3, 4, 5))
        # Each set dwells on a part of the vocabulary, so that its rules meet each other.
        self.phases = (usual_phase,) * 8 + (1, 1, 2, 3, 4, 5)
        self.collections = ("ARGS", *self.some(lambda: self.pick(COLLECTIONS), 0, 1, 2))
        kinds = (self.setvar, self.control, self.control, self.logging, self.skip, self.severity)
        kinds += (self.persistence,)
        self.kinds = (self.setvar, *self.some(lambda: self.pick(kinds), 1, 2, 3))
        self.numbers = IDS[: self.pick(IDS)]
        self.updated = set()
        # Only a phase 5 that runs to its end tells whether a multiMatch chain was completed.
        self.cuts_logging = usual_phase == 5 or self.one_in(2)
        self.modes = ("On", "DetectionOnly", "Off")[: 2 + self.cuts_logging]
        self.phases = [phase for phase in self.phases if phase < 5 or self.cuts_logging]
        statements = [self.rule(number) for number in self.numbers]
        phases = dict.fromkeys(self.some(lambda: self.pick(self.phases), 0, 0, 1, 2))
        others = [*map(self.default_action, phases), *self.some(self.change, 0, 0, 1, 2, 3)]
        for other in others + self.some(lambda: f"SecMarker {self.pick(MARKERS)}", 0, 1, 2):
            statements.insert(self.pick(range(len(statements) + 1)), other)
        return "\n".join(settings + statements) + "\n"

    def rule(self, number):
        head = [f"id:{number}", "" if self.one_in(20) else f"phase:{self.pick(self.phases)}"]
        actions = self.actions()
        if self.one_in(40):
            # It gets no disruptive action: the library is first asked for a verdict after phase 1.
            head[1] = "phase:0"
            self.updated.add(number)
        else:
            actions.insert(self.pick(range(len(actions) + 1)), self.pick(DISRUPTIVE))
        head += actions + self.some(lambda: f"tag:'{self.pick(TAGS)}'", 0, 1, 1, 2)
        head += self.some(lambda: f"msg:'{self.pick(MESSAGES)}'", 0, 1)
        if self.one_in(10):
            return f"SecAction {_quoted(head)}"
        links = [head, *self.some(self.link_actions, 0, 0, 0, 0, 1, 1, 2)]
        return "\n".join(
            f'SecRule {self.targets()} "{self.operator()}" '
            + _quoted([*each, *self.matching(chains=each is not links[-1])])
            for each in links
        )

    def link_actions(self):
        return [self.pick(("t:none", "t:trim")), *self.actions()]

    def matching(self, chains):
        steps = self.some(self.step, 0, 0, 0, 1, 1, 2, 3)
        each_step = self.one_in(8) and not (chains and self.cuts_logging)
        return [*steps, "capture" * self.one_in(3), "multiMatch" * each_step, "chain" * chains]

    def step(self):
        return f"t:{self.pick(STEPS)}"

    def targets(self):
        targets = self.some(self.target, 1, 2, 2, 3)
        for exclusion in self.some(lambda: self.exclusion(targets), 0, 0, 0, 1, 2):
            targets.insert(self.pick(range(len(targets) + 1)), exclusion)
        return "|".join(targets)

    def target(self):
        name = self.pick((self.collection,) * 3 + (self.state, self.state, self.other_variable))()
        return "&" * self.one_in(8) + name

    def collection(self):
        key = self.pick(("",) * 10 + KEYS + KEY_PATTERNS)
        return self.pick(self.collections) + (key and ":" + key)

    def state(self):
        return self.pick(STATE)

    def other_variable(self):
        return self.pick(OTHER_VARIABLES)

    def exclusion(self, targets):
        variable = self.pick(targets).lstrip("&!").partition(":")[0]
        if variable == "TX":
            return "!" + self.pick([name for name in STATE if name.startswith("TX")])
        if variable in self.collections and not self.one_in(8):
            return f"!{variable}:{self.pick(KEYS + KEY_PATTERNS)}"
        return "!" + self.pick((self.collection, self.state))()

    def operator(self):
        kind = self.pick(("any", "rx", "rx", "rx", "text", "number", "plain"))
        if kind == "any":
            return "@unconditionalMatch"
        if kind == "rx":
            name = self.pick(("@rx ", "@rx ", "", "@rxGlobal "))
            # A macro's value may not compile, and @rxGlobal then crashes.
            text = name + self.argument(PATTERNS if "Global" in name else (*PATTERNS, None))
        elif kind == "text":
            text = f"@{self.pick(TEXT_OPERATORS)} {self.argument((*WORDS, None, None))}"
        elif kind == "number":
            name = self.pick(("eq", "ge", "gt", "le", "lt"))
            text = f"@{name} {self.argument(('0', '1', '2', '-1', None))}"
        else:
            text = self.pick(PLAIN_OPERATORS)
        return "!" * self.one_in(3) + text

    def argument(self, choices):
        """None stands for a macro."""
        return self.pick(choices) or self.pick(MACROS)

    def actions(self):
        return self.some(lambda: self.pick(self.kinds)(), 0, 1, 1, 2, 3)

    def setvar(self):
        key = self.pick(("n", "n", "m", "N", "1", "k_%{rule.id}", "k_%{tx.n}"))
        value = self.pick(("=+1", "=+2", "=-1", "=+", "=-", "=", "=", "=a", "=2", "=a.", ""))
        if value.endswith(("+", "-", "=", ".")):
            value += self.pick(MACROS)
        return f"setvar:'!tx.{key}'" if self.one_in(10) else f"setvar:'tx.{key}{value}'"

    def persistence(self):
        if self.one_in(3):
            return self.pick(("initcol:ip=%{REMOTE_ADDR}", "initcol:ip=x%{ARGS.b}", "setsid:s"))
        name = self.pick(("ip.n", "session.n", "global.n"))
        # Once IP is open, the library looks for a SESSION variable to delete in the wrong place.
        deletion = "!" + name.replace("session", "ip")
        return "setvar:'" + self.pick((f"{name}=+1", f"{name}=a", deletion)) + "'"

    def control(self):
        match self.pick(("id", "tag", "target", "target", "tagged target", "engine", "body")):
            case "id":
                return f"ctl:ruleRemoveById={self.ids()}"
            case "tag":
                return f"ctl:ruleRemoveByTag={self.pick(TAGS)}"
            case "target":
                return f"ctl:ruleRemoveTargetById={self.ids()};{self.plain_target()}"
            case "tagged target":
                return f"ctl:ruleRemoveTargetByTag={self.pick(TAGS)};{self.plain_target()}"
            case "engine":
                return f"ctl:ruleEngine={self.pick(self.modes)}"
        parsers = [f"Processor={name}" for name in ("JSON", "XML", "URLENCODED")]
        return "ctl:requestBody" + self.pick((*parsers, "Access=On", "Access=Off"))

    def ids(self):
        first = self.pick(self.numbers)
        return f"{first}-{first + 2}" if self.one_in(4) else str(first)

    def plain_target(self):
        keyed = f"{self.pick(self.collections)}:{self.pick(KEYS)}"
        others = ("ARGS", "TX:n", "TX:N", "MATCHED_VAR", "REQUEST_URI", "XML:/*", "ARGS:/a/")
        return self.pick(others) if self.one_in(3) else keyed

    def logging(self):
        return self.pick(LOGGING)

    def skip(self):
        return self.pick(("skip:1", f"skip:{LONGEST_SKIP}", *(f"skipAfter:{m}" for m in MARKERS)))

    def severity(self):
        return f"severity:{self.pick(('2', 'WARNING', '5'))}"

    def default_action(self, phase):
        disruptive = self.pick(("pass", "deny", "deny", "allow"))
        kinds = (self.logging, self.logging, self.step, self.setvar, self.severity)
        others = self.some(lambda: self.pick(kinds)(), 0, 1, 2)
        # libmodsecurity refuses t:none here.
        others = [each for each in others if each != "t:none"]
        return f"SecDefaultAction {_quoted([f'phase:{phase}', disruptive, *others])}"

    def change(self):
        """A removal or an update."""
        kind = self.pick(("Remove", "UpdateTarget", "UpdateTarget", "UpdateAction"))
        if kind == "UpdateAction":
            actions = self.actions()
            number = self.pick(self.numbers)
            # Of several disruptive actions in updates, each runs and undoes a part of the last.
            actions += [] if number in self.updated else [self.pick(DISRUPTIVE[10:])]
            self.updated.add(number)
            actions += self.matching(chains=False)
            return f"SecRuleUpdateActionById {number} {_quoted(actions, 'log')}"
        by = self.pick(("Id", "Id", "Tag", "Msg"))
        which = self.ids() if by == "Id" else f'"{self.pick(TAGS if by == "Tag" else MESSAGES)}"'
        if kind == "Remove":
            return f"SecRuleRemoveBy{by} {which}"
        # Added by tag or message, several targets come in the order of their memory addresses.
        targets = self.some(lambda: self.exclusion(self.collections), 1, 0, 2)
        targets += self.some(self.target, 0, 1, 2) if by == "Id" else []
        return f"SecRuleUpdateTargetBy{by} {which} {_quoted(targets, '!ARGS:a', '|')}"

    # Traffic

    def exchange(self):
        query = _form(self.pairs(1, 2, 3, 4, 5, 13, 0))
        uri = self.pick((b"/a", b"/ab/1")) + (query and b"?" + query)
        headers = [HOST, *self.headers()]
        if cookies := self.pairs(0, 1, 2):
            headers.append((b"Cookie", _form(cookies).replace(b"&", b"; ")))
        kind, body = self.body()
        if body:
            headers += [(b"Content-Type", kind), (b"Content-Length", b"%d" % len(body))]
        page = ((b"Content-Type", b"text/html"), *self.headers())
        response = Response(self.pick((200, 404)), page, self.pick(VALUES).encode())
        method = b"POST" if body else b"GET"
        return Exchange(method, uri, headers=tuple(headers), body=body, response=response)

    def pairs(self, *counts):
        return self.some(lambda: (self.pick(KEYS), self.pick(VALUES)), *counts)

    def headers(self):
        pairs = self.some(lambda: (self.pick(KEYS), self.pick(WORDS)), 0, 1, 2)
        return [(name.encode(), value.encode()) for name, value in pairs]

    def body(self):
        kind = self.pick(("none", "form", "form", "json", "xml", "multipart"))
        if kind == "form":
            return FORM, _form(self.pairs(1, 2, 3))
        if kind == "json":
            return b"application/json", json.dumps(dict(self.pairs(1, 2))).encode()
        if kind == "xml":
            return b"text/xml", f"<r><a>{self.pick(WORDS)}</a></r>".encode()
        if kind == "multipart":
            parts = "".join(self.some(self.part, 1, 2))
            return b"multipart/form-data; boundary=B", f"{parts}--B--\r\n".encode()
        return b"", b""

    def part(self):
        name = f'name="{self.pick(KEYS)}"' + self.pick(("", '; filename="ab"'))
        return f"--B\r\nContent-Disposition: form-data; {name}\r\n\r\n{self.pick(WORDS)}\r\n"


def _quoted(words, otherwise="", separator=","):
    return '"' + (separator.join(filter(None, words)) or otherwise) + '"'


def _form(pairs):
    return "&".join(f"{key}={quote(value, safe='')}" for key, value in pairs).encode()
