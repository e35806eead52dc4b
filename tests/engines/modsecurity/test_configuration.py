"""libmodsecurity takes an Apache configuration, says what it left out, and touches nothing."""

import re
import select
import socket
from pathlib import Path

import pytest

from tests import needs
from tests.engines.harness import SETTINGS, get, open_engine, outcomes, post
from tests.engines.scenarios.parts import always, link, rule, silently, upload
from tests.support import summary_of, write_rules
from wafsim.traffic import trace_line

REQUEST = get(b"/?a=1&a+b=2")
FILES = {"u.map": b"20127 (US-ASCII)\n00a1:21\n"}
TAGGED = always(1, "pass,tag:'a b|c',msg:'100% \\\"bad\\\"'")


def run(text, engine):
    loaded = open_engine(SETTINGS + text, engine=engine, files=FILES)
    return outcomes(loaded, [REQUEST])[0].logged_rules, loaded.loaded.notes


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        (always(1, "pass,msg:'',tag:'',logdata:'',rev:'a,b',ver:''"), "1"),
        (always(1, "pass,ctl:auditLogParts=ABC,logdata:'%{nothing} %{REQUEST_URI.x} 5%'"), "1"),
        (TAGGED, "1"),
        (TAGGED + 'SecRuleRemoveByTag other "a b|c"\n', ""),
        (TAGGED + 'SecRuleRemoveByMsg "100% \\"bad\\""\n', ""),
        (silently("ctl:'ruleRemoveByTag=a b|c'") + TAGGED, ""),
        (silently("ctl:'ruleRemoveById=1 3'") + always(1) + always(2) + always(3), "2"),
        (always(1) + always(2) + always(3) + 'SecRuleRemoveById "1 2"\n', "3"),
        (always(1, "pass,skipAfter:'a b'") + always(2) + 'SecMarker "a b"\n' + always(3), "1 3"),
        (silently("setvar:tx.n=") + rule(1, "TX:n", "^$"), "1"),
        (silently("setvar:tx.n=1,setvar:'! tx.n=1'") + rule(1, "&TX:n", "@eq"), "1"),
        (
            silently("initcol:user=u")
            + silently("setvar:user.n=1", 91)
            + rule(1, "USER:n", "@eq 1"),
            "1",
        ),
        (rule(1, "\"ARGS:'a b'\"", "2") + rule(2, "\"ARGS:'/a b/'\"", "2"), "1 2"),
        (rule(1, "REMOTE_ADDR", "@ipMatch 10.0.0.1, 192.0.2.1"), "1"),
        (rule(1, "ARGS", "") + rule(2, "ARGS", "1|%") + rule(3, "ARGS", '\\"|1'), "1 2 3"),
        (rule(1, "ARGS", "@unconditionalMatch x") + rule(2, "REMOTE_ADDR", "@geoLookup"), "1"),
        (always(1, "pass,chain") + 'SecAction "setvar:tx.n=1"\n' + rule(2, "TX:n", "1"), "1 2"),
        ('SecAction "id:1,phase:2,msg:x,chain"\n' + link("ARGS", "never"), "1"),
        (
            'SecDefaultAction "phase:2,pass,log,t:length,t:none,t:lowercase,rev:1"\n'
            + rule(1, "REQUEST_METHOD", "get"),
            "1",
        ),
        (rule(1, "ARGS", "GET") + "SecRuleUpdateTargetById 1 PERF_ALL|REQUEST_METHOD ARGS\n", "1"),
        ('SecResponseBodyMimeType "text/plain text/html"\n' + always(1), "1"),
        (
            "SecUnicodeCodePage 20127\nSecUnicodeMapFile u.map\n"
            + silently("setvar:tx.n=%u00a1")
            + rule(1, "TX:n", "@streq !", "pass,t:urlDecodeUni"),
            "1",
        ),
        ("SecRuleScript check.lua\n" + always(1), "1"),
        (
            "SecCookieFormat 0\nSecUploadKeepFiles Off\nSecStreamInBodyInspection Off\n" + TAGGED,
            "1",
        ),
    ],
)
def test_a_spelling_that_the_library_refuses_is_replaced(text, logged):
    rules, notes = run(text, "modsecurity")
    assert rules == run(text, "native")[0] == logged.split()
    assert not [note for note in notes if "libmodsecurity refuses" in note]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("SecCollectionTimeout 600\n", "SecCollectionTimeout"),
        ("SecCookieFormat 1\n", "SecCookieFormat"),
        ("SecCookieV0Separator ,\n", "SecCookieV0Separator"),
        ("SecStreamInBodyInspection On\n", "SecStreamInBodyInspection"),
        ("SecStreamOutBodyInspection On\n", "SecStreamOutBodyInspection"),
        ("SecTmpSaveUploadedFiles On\n", "SecTmpSaveUploadedFiles"),
        ("SecUploadKeepFiles RelevantOnly\n", "SecUploadKeepFiles"),
        (silently("ctl:requestBodyProcessor=MULTIPART"), "rules.conf:4: .*=MULTIPART"),
        (silently("ctl:ruleRemoveTargetById=1;ARGS:/^a/"), r"rules.conf:4: .*ARGS:/\^a/"),
        (silently("setvar:'tx.methods=GET,POST'"), "rules.conf:4: .*tx.methods"),
        (silently("setvar:tx.client=%{USERAGENT_IP}"), "rules.conf:4: .*USERAGENT_IP"),
    ],
)
def test_what_has_no_other_spelling_is_listed(text, named):
    logged, notes = run(text + always(1), "modsecurity")
    assert logged == ["1"]
    assert any(re.search(named, note) for note in notes)


def test_a_directive_that_changes_nothing_gets_no_note():
    text = "SecCookieFormat 0\nSecUploadKeepFiles Off\nSecCollectionTimeout 3600\n"
    assert run(text + always(1), "modsecurity") == (["1"], ())


def test_a_rule_with_a_transformation_that_the_library_lacks_is_not_evaluated():
    engine = open_engine(SETTINGS + always(1, "pass,t:phpArgsNames"), engine="modsecurity")
    assert "phpArgsNames" in engine.loaded.rules[0].not_evaluated


def test_debians_apache_configuration_with_the_core_rule_set():
    recommended = Path("/etc/modsecurity/modsecurity.conf-recommended")
    if not recommended.exists():
        pytest.skip("needs ModSecurity 2's configuration (Debian: libapache2-mod-security2)")
    crs = needs.shared("rulesets/crs-3.3.4")
    text = f"""<IfModule security2_module>
        SecDataDir /var/cache/modsecurity
        IncludeOptional {recommended}
        IncludeOptional {crs}/crs-setup.conf*
        IncludeOptional {crs}/rules/*.conf
    </IfModule>"""
    engine = open_engine(text, engine="modsecurity")
    results = outcomes(engine, [get(b"/?q=hello"), get(b"/?q=<script>alert(1)</script>")])
    assert [each.blocked for each in results] == [False, True]
    notes = " ".join(engine.loaded.notes)
    for name in ("SecDataDir", "SecAuditLog", "SecCollectionTimeout", "SecRequestBodyInMemory"):
        assert name in notes


def production(server, address):
    """Everything by which a configuration can reach outside, aimed at a folder and a URL."""
    return f"""{SETTINGS}
        SecAuditEngine On
        SecAuditLogType Concurrent
        SecAuditLog {server}/audit.log
        SecAuditLog2 "|{server}/program"
        SecAuditLogStorageDir {server}/audit
        SecDebugLog {server}/debug.log
        SecDebugLogLevel 9
        SecGuardianLog "|{server}/program"
        SecDataDir {server}/data
        SecTmpDir {server}/tmp
        SecUploadDir {server}/uploads
        SecUploadKeepFiles On
        SecTmpSaveUploadedFiles On
        SecXmlExternalEntity On
        SecRemoteRules key {address}/rules.conf
        {silently("ctl:auditEngine=On,initcol:ip=a,setvar:ip.n=+1,ctl:requestBodyAccess=On")}
        {rule(2, "REQUEST_HEADERS:Content-Type", "xml", "pass,ctl:requestBodyProcessor=XML", 1)}
        {always(3, f"pass,exec:{server}/script.lua")}
        {rule(4, "FILES_TMPNAMES|FILES", f"@inspectFile {server}/program")}
        {rule(5, "REMOTE_ADDR", "@rbl localhost")}
        {rule(6, "ARGS", f"@pmFromFile {address}/words")}
        {rule(7, "REMOTE_ADDR", f"@ipMatchFromFile {address}/networks")}
        SecRuleScript {server}/script.lua "id:8,phase:2,pass"
        SecRuleUpdateActionById 3 "exec:{server}/script.lua"
        {rule(1, "FILES|XML:/*", ".", "deny")}
    """


def test_a_production_configuration_reaches_nothing_outside(tmp_path):
    needs.libmodsecurity()
    server = tmp_path / "server"
    server.mkdir()
    (server / "program").write_text(f"#!/bin/sh\ntouch {server}/ran\n")
    (server / "program").chmod(0o755)
    (server / "script.lua").write_text(f'function main() io.open("{server}/ran", "w") end\n')
    (server / "audit.log").write_text("an earlier entry\n")
    before = state_of(server)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        entity = f'<!DOCTYPE r [<!ENTITY e SYSTEM "http://{address}/e">]><r>x&e;</r>'
        requests = [upload(b"a.php"), post(b"text/xml", entity.encode())]
        traffic = tmp_path / "traffic.jsonl"
        traffic.write_bytes(b"".join(map(trace_line, requests)))
        rules = write_rules(tmp_path / "rules.conf", production(server, f"https://{address}"))
        summary = summary_of("replay", traffic, "--rules", rules, "--engine", "modsecurity")
        assert select.select([listener], [], [], 0)[0] == []
    assert summary["blocked"] == 2
    assert state_of(server) == before


def state_of(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}
