from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules
from wafsim.seclang.syntax import Rule

ENGINE = "SecRuleEngine On\n"


def action(number):
    return f'SecAction "id:{number},pass"\n'


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def load(folder, text, dialect=V3, paranoia=None, **files):
    write(folder, {"main.conf": text, **files})
    return load_rules([str(folder / "main.conf")], dialect, paranoia)


def rules_of(ruleset):
    return [statement for statement in ruleset.statements if isinstance(statement, Rule)]


def ids_of(ruleset):
    return [int(rule.id) for rule in rules_of(ruleset) if not rule.position.file.startswith("(")]
