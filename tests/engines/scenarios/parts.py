"""What scenarios are made of."""

from dataclasses import dataclass, field

from tests.engines.harness import SETTINGS, get, post
from wafsim.model.exchange import Exchange, Response


@dataclass
class Scenario:
    """`v3` and `v2` list the rules that log, then `blocked`. None: not for that version."""

    name: str
    rules: str
    v3: str | None
    v2: str | None = "same"
    request: Exchange = field(default_factory=lambda: get(b"/p?a=1&b=2"))
    files: dict[str, bytes] = field(default_factory=dict)
    settings: str = SETTINGS

    def expected(self, dialect):
        text = self.v3 if dialect == "v3" or self.v2 == "same" else self.v2
        return None if text is None else text.split()


def always(number, actions="pass", phase=2):
    return f'SecRule REQUEST_METHOD "@unconditionalMatch" "id:{number},phase:{phase},{actions}"\n'


def rule(number, targets, operator, actions="pass", phase=2):
    return f'SecRule {targets} "{operator}" "id:{number},phase:{phase},{actions}"\n'


def link(targets, operator, actions="t:none"):
    return f'SecRule {targets} "{operator}" "{actions}"\n'


def silently(actions, number=90, phase=1):
    return always(number, f"pass,nolog,{actions}", phase)


def page(body, content_type=b"text/html"):
    return get(response=Response(200, ((b"Content-Type", content_type),), body))


def upload(*names):
    part = b'--B\r\nContent-Disposition: form-data; name="f"; filename="%s"\r\n\r\nfile body\r\n'
    return post(
        b"multipart/form-data; boundary=B", b"".join(part % n for n in names) + b"--B--\r\n"
    )


EVERY_PHASE = "".join(always(phase, phase=phase) for phase in (5, 4, 3, 2, 1))
DETECTING = SETTINGS.replace("Engine On", "Engine DetectionOnly")
ARGS_ONE = rule(1, "ARGS", "@streq 1", "pass,tag:'group/one',msg:'first rule'")
