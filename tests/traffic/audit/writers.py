"""Writes entries and lines the way that each engine and server does."""

import base64
import json

SECOND = 1_800_000_000  # 15 Jan 2027, 08:00:00 UTC
V3_ID = b"%d42.000001" % SECOND
HOST = (b"Host", b"shop.example")
FORM = (b"Content-Type", b"application/x-www-form-urlencoded")
CHUNKED = (b"Transfer-Encoding", b"chunked")
PRODUCER = b"Producer: ModSecurity for Apache/2.9.7 (http://www.modsecurity.org/); Own/1.0.\n"


def apache_id(number=0, second=SECOND):
    return base64.urlsafe_b64encode(second.to_bytes(4) + number.to_bytes(16)).rstrip(b"=")


def sized(body):
    return HOST, FORM, (b"Content-Length", b"%d" % len(body))


def head(first, headers):
    return first + b"\n" + b"".join(b"%s: %s\n" % header for header in headers)


def v2_alert(rule=b"10", action=b"Warning.", variable=b"ARGS:q", data=b"x"):
    tags = b'[file "/r.conf"] [line "3"] [id "%s"] [msg "Odd"] [data "%s"] [tag "t"]' % (rule, data)
    return b'%s Pattern match "x" at %s. %s' % (action, variable, tags)


def v3_alert(
    rule=b"10", action=b"Warning.", variable=b"ARGS:q", path=b"/", unique_id=V3_ID, words=b"Odd"
):
    return (
        b"ModSecurity: %s Matched \"Operator `Rx' with parameter `x' against variable `%s' "
        b'(Value: `x\' ) [file "/r.conf"] [line "3"] [id "%s"] [rev ""] [msg "%s"] [data "x"] '
        b'[severity "2"] [ver "Own/1.0"] [maturity "0"] [accuracy "0"] [tag "t"] '
        b'[hostname "10.0.0.1"] [uri "%s"] [unique_id "%s"] [ref "o0,1"]'
    ) % (action, variable, rule, words, path, unique_id)


def coraza_alert(rule=b"10", action=b"Warning.", unique_id=b"idA", words=b"Odd"):
    return (
        b'[client "203.0.113.7"] Coraza: %s %s [file "r.conf"] [line "3"] [id "%s"] [rev ""] '
        b'[msg "Odd"] [data "x found within ARGS:q: \\"\\u00a0\\xff"] [severity "critical"] '
        b'[ver "Own/1.0"] [maturity "0"] [accuracy "0"] [hostname ""] [uri "/a?q=x"] '
        b'[unique_id "%s"]'
    ) % (action, words, rule, unique_id)


def v2_entry(uri=b"/", body=None, headers=None, name=b"0a1b2c3d", time=b"08:00:00", **parts):
    """Each of `parts` replaces the part of that letter; None leaves it out."""
    headers = headers or (sized(body) if body else (HOST,))
    parts = {
        "A": b"[15/Jan/2027:%s +0000] %s 203.0.113.7 4000 10.0.0.1 80" % (time, b"id" + name),
        "B": head(b"%s %s HTTP/1.1" % (b"POST" if body else b"GET", uri), headers),
        "C": body,
        "I": None,
        "F": b"HTTP/1.1 200 OK\nContent-Type: text/html\n",
        "E": None,
        "H": PRODUCER,
        "J": None,
        "Z": b"",
    } | parts
    chosen = ((letter.encode(), text) for letter, text in parts.items() if text is not None)
    return b"".join(b"--%s-%s--\n%s\n" % (name, *part) for part in chosen)


def v3_entry(uri=b"/", body=None, headers=None, name=b"Ab3dEf7h", **parts):
    headers = headers or (sized(body) if body else (HOST,))
    parts = {
        "A": b"[15/Jan/2027:09:00:00 +0100] %s 203.0.113.7 4000 10.0.0.1 80" % V3_ID,
        "B": head(b"%s %s HTTP/1.1" % (b"POST" if body else b"GET", uri), headers),
        "C": body and body + b"\n",
        "E": None,
        "F": b"HTTP/1.1 200\nContent-Type: text/html\n",
        "H": b"",
        "Z": b"",
    } | parts
    chosen = ((letter.encode(), text) for letter, text in parts.items() if text is not None)
    return b"".join(b"---%s---%s--\n%s\n" % (name, *part) for part in chosen)


def coraza_entry(version, uri=b"/", body=b"", headers=None, alerts=(), letters="ABCFHZ", seed=b"a"):
    """As 3.8 (escaped), 3.7 or 3.3 (no parts A and Z; each starts with the summary) writes it."""

    def field(text):
        escaped = text.replace(b"\\", b"\\\\").replace(b"\r", b"\\r").replace(b"\n", b"\\n")
        return escaped if version == "3.8" else text

    summary = b"[2027/01/15 08:00:00] idA [::1] 4000  0\n"
    headers = [(name.lower(), field(value)) for name, value in headers or sized(body)]
    texts = {
        "B": head(b"POST %s HTTP/1.1" % field(uri), headers),
        "C": body and field(body) + b"\n",
        "F": b"HTTP/1.1 200 OK\n" * (version != "3.3") + b"content-type: text/html\n",
        "H": b"".join(field(alert) + b"\n" for alert in alerts),
        "K": b'SecRule ARGS "@rx x" "id:10,pass"\n',
        "Z": b"",
    }
    if version == "3.3":
        texts["H"] = b"Stopwatch: \nResponse-Body-Transformed: \nProducer: \nServer: \n"
        parts = [(letter, summary + texts[letter]) for letter in letters.strip("AZ")]
    else:
        parts = [
            (letter, summary if letter == "A" else texts[letter] + b"\n") for letter in letters
        ]
    name = seed * (16 if version == "3.8" else 10)
    return b"".join(b"--%s-%s--\n%s" % (name, each.encode(), text) for each, text in parts) + b"\n"


def line(record):
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "surrogateescape") + b"\n"


def v2_record(uri="/", body=None, headers=None, **audit_data):
    request = {"request_line": f"POST {uri} HTTP/1.1", "headers": headers or {"Host": "a"}}
    return {
        "transaction": {
            "time": "15/Jan/2027:08:00:00.250000 +0000",
            "transaction_id": "idA",
            "remote_address": "203.0.113.7",
            "remote_port": 4000,
            "local_address": "10.0.0.1",
            "local_port": 80,
        },
        "request": request | ({} if body is None else {"body": body}),
        "response": {"protocol": "HTTP/1.1", "status": 200, "headers": {"Server": "a"}},
        "audit_data": {"producer": ["ModSecurity for Apache/2.9.7", "Own/1.0"], **audit_data},
    }


def v3_record(uri="/", body="", headers=None, code=200, rules=(), mode="Enabled", **more):
    request = {"method": "POST", "http_version": 1.1, "uri": uri, "body": body}
    match = "Matched \"Operator `Rx' with parameter `x' against variable `ARGS:q' (Value: `x' )"
    details = ({"match": match, "ruleId": rule, "data": "x", "ver": ver} for rule, ver in rules)
    return {
        "transaction": {
            "client_ip": "203.0.113.7",
            "time_stamp": "Fri Jan 15 13:30:00 2027",
            "client_port": 4000,
            "host_ip": "10.0.0.1",
            "host_port": 80,
            "unique_id": V3_ID.decode(),
            "request": request | {"headers": headers or {"Host": "a"}},
            "response": {"http_code": code, "headers": {"Server": "a"}},
            "producer": {"secrules_engine": mode, "components": ['Own/1.0"']},
            "messages": [{"message": "Odd", "details": each} for each in details],
            **more,
        }
    }


def coraza_record(body="", headers=None, messages=None, interrupted=False):
    request = {"method": "POST", "protocol": "HTTP/2.0", "uri": "/a", "http_version": ""}
    transaction = {
        "timestamp": "2027/01/15 09:00:00",
        "unix_timestamp": SECOND * 10**9 + 250_000_000,
        "id": "idA",
        "client_ip": "203.0.113.7",
        "client_port": 4000,
        "host_ip": "",
        "host_port": 0,
        "request": request | {"headers": headers or {"host": ["a"]}, "body": body},
        "response": {"status": 0 if interrupted else 200, "headers": {}, "body": ""},
        "producer": {"rule_engine": "On", "rulesets": ["Own/1.0"]},
        "is_interrupted": interrupted,
    }
    return {"transaction": transaction} | ({"messages": messages} if messages else {})


def ocsf_record():
    rule = {"id": 10, "msg": "Odd", "data": "x", "ver": "Own/1.0"}
    return {
        "time": SECOND * 10**9,
        "metadata": {"product": {"vendor_name": "OWASP Coraza Web Application Firewall"}},
        "enrichments": [{"data": json.dumps(rule)}],
        "http_request": {
            "version": "HTTP/1.1",
            "http_method": "POST",
            "uid": "idA",
            "url": {"url_string": "/a?q=x"},
            "http_headers": [{"name": "content-length", "value": "3"}, {"name": "x-empty"}],
        },
        "http_response": {},
        "action": "Denied",
        "src_endpoint": {"ip": "203.0.113.7", "port": 4000},
    }


def nginx_line(alert, request=b"GET /a?q=x HTTP/1.1", more=b', host: "shop.example"', connection=1):
    """In a zone one hour east of UTC."""
    start = b"2027/01/15 09:00:00 [info] 7#7: *%d " % connection
    context = b', client: 203.0.113.7, server: shop.example, request: "%s"' % request
    return (start + alert + context + more)[:2047] + b"\n"


def apache_line(alert, unique_id=None, path=b"/a", more=b""):
    """In a zone five hours west of UTC."""
    start = (
        b"[Fri Jan 15 03:00:00.250000 2027] [security2:error] [pid 7:tid 8] "
        b"[client 203.0.113.7:4000] [client 203.0.113.7] ModSecurity: "
    )
    end = b' [hostname "shop.example"] [uri "%s"] [unique_id "%s"]'
    text = alert + end % (path, unique_id or apache_id()) + more
    return start + text.replace(b"\\", b"\\\\") + b"\n"


def rules(exchange):
    return [alert.rule for alert in exchange.production.alerts]


def uris(exchanges):
    return [exchange.uri for exchange in exchanges]


def noted(recording, words):
    return any(words in sentence for sentence in (*recording.notes, *recording.warnings))
