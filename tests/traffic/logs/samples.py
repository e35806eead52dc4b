"""One request, `GET /a?b=1` from 203.0.113.7 to shop.example, in each kind of log."""

from tests.traffic.logs.support import TIME, json_lines
from tests.traffic.support import LOG_LINE

HAPROXY = (
    b"203.0.113.7:5000 [25/Dec/2026:05:10:04.000] www~ app/one 0/0/1/2/3 200 5 - - ---- "
    b'1/1/0/0/0 0/0 {shop.example|curl/8.0} "GET /a?b=1 HTTP/1.1"\n'
)
ALB = (
    b"h2 2026-12-25T05:10:04.000000Z app/shop/1 203.0.113.7:5000 10.0.0.2:80 0.001 0.002 0.000 "
    b'200 200 40 5 "GET https://shop.example:443/a?b=1 HTTP/2.0" "curl/8.0" AES TLSv1.3 arn:x '
    b'"Root=1-a" "shop.example" "-" 0\n'
)
IIS_FIELDS = b"date time c-ip cs-method cs-uri-stem cs-uri-query cs-host cs(User-Agent) sc-status"
IIS_ROW = b"2026-12-25 05:10:04 203.0.113.7 GET /a b=1 shop.example curl/8.0 200\n"
IIS = b"#Software: Microsoft Internet Information Services 10.0\n#Fields: %s\n%s" % (
    IIS_FIELDS,
    IIS_ROW,
)
CLOUDFRONT = (
    b"2026-12-25 05:10:04 AMS1-C1 5 203.0.113.7 GET d1.cloudfront.net /a 200 - curl/8.0 b=1 - Hit "
    b"id1 shop.example https 40 0.001 - TLSv1.3 AES Hit HTTP/2.0 - - 5000\n"
).replace(b" ", b"\t")
ENVOY = (
    b'[2026-12-25T05:10:04.000Z] "GET /a?b=1 HTTP/1.1" 200 - 0 5 2 1 "203.0.113.7" "curl/8.0" '
    b'"id1" "shop.example" "10.0.0.2:80"\n'
)
NGINX_RECORD = {
    "time_local": "25/Dec/2026:05:10:04 +0000",
    "remote_addr": "203.0.113.7",
    "host": "shop.example",
    "request": "GET /a?b=1 HTTP/1.1",
    "status": "200",
    "http_user_agent": "curl/8.0",
}
ENVOY_RECORD = {
    "start_time": "2026-12-25T05:10:04.000Z",
    "method": "GET",
    "path": "/a?b=1",
    "protocol": "HTTP/1.1",
    "authority": "shop.example",
    "user_agent": "curl/8.0",
    "response_code": 200,
    "downstream_remote_address": "203.0.113.7:5000",
}
CADDY_RECORD = {
    "level": "info",
    "ts": TIME,
    "logger": "http.log.access.log0",
    "msg": "handled request",
    "request": {
        "remote_ip": "10.0.0.1",
        "remote_port": "5000",
        "client_ip": "203.0.113.7",
        "proto": "HTTP/1.1",
        "method": "GET",
        "host": "shop.example",
        "uri": "/a?b=1",
        "headers": {"User-Agent": ["curl/8.0"]},
    },
    "status": 200,
    "resp_headers": {"Server": ["Caddy"]},
}
TRAEFIK_RECORD = {
    "ClientAddr": "203.0.113.7:5000",
    "ClientHost": "203.0.113.7",
    "DownstreamStatus": 200,
    "RequestAddr": "shop.example",
    "RequestMethod": "GET",
    "RequestPath": "/a?b=1",
    "RequestProtocol": "HTTP/1.1",
    "StartUTC": "2026-12-25T05:10:04.000000000Z",
    "request_User-Agent": "curl/8.0",
    "level": "info",
    "msg": "",
}
CLOUDFLARE_RECORD = {
    "ClientIP": "203.0.113.7",
    "ClientRequestHost": "shop.example",
    "ClientRequestMethod": "GET",
    "ClientRequestURI": "/a?b=1",
    "ClientRequestUserAgent": "curl/8.0",
    "EdgeResponseStatus": 200,
    "EdgeStartTimestamp": TIME * 10**9,
}
AWS_WAF_RECORD = {
    "timestamp": TIME * 1000,
    "responseCodeSent": 200,
    "httpRequest": {
        "clientIp": "203.0.113.7",
        "headers": [
            {"name": "host", "value": "shop.example"},
            {"name": "user-agent", "value": "curl/8.0"},
        ],
        "uri": "/a",
        "args": "b=1",
        "httpVersion": "HTTP/2.0",
        "httpMethod": "GET",
    },
}
CLOUDFRONT_RECORD = {
    "timestamp(ms)": str(TIME * 1000),
    "c-ip": "203.0.113.7",
    "cs-method": "GET",
    "cs-uri-stem": "/a",
    "cs-uri-query": "b=1",
    "x-host-header": "shop.example",
    "cs(User-Agent)": "curl/8.0",
    "sc-status": "200",
}
RECORDS = {
    "nginx-json": NGINX_RECORD,
    "envoy": ENVOY_RECORD,
    "caddy": CADDY_RECORD,
    "traefik-json": TRAEFIK_RECORD,
    "cloudflare": CLOUDFLARE_RECORD,
    "aws-waf": AWS_WAF_RECORD,
    "cloudfront": CLOUDFRONT_RECORD,
}
LOGS = [
    ("access-log", b"shop.example " + LOG_LINE),
    ("haproxy", HAPROXY),
    ("aws-elb", ALB),
    ("aws-elb", ALB.removeprefix(b"h2 ").partition(b" arn:")[0] + b"\n"),
    ("w3c", IIS),
    ("cloudfront", CLOUDFRONT),
    ("envoy", ENVOY),
    *((name, json_lines(record)) for name, record in RECORDS.items()),
]
