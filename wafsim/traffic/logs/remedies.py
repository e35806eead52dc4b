"""For each server, the settings that would record what its access log lacks."""

from dataclasses import replace

from wafsim.traffic.reading import Remedies

_ELSEWHERE = "record a ModSecurity audit log or a capture"
_BEHIND = "record an audit log or a capture at the server behind it"


def _without_bodies(server: str, cookies: str, headers: str, instead: str = _BEHIND) -> Remedies:
    return Remedies(
        body=f"{server} cannot log request bodies: {instead}.",
        cookies=cookies,
        headers=headers,
        responses=f"{server} cannot log response bodies: {instead}.",
    )


NGINX = Remedies(
    body="In nginx, add $request_body, $content_type and $content_length to log_format.",
    cut_body=(
        "nginx logs $request_body only if it is proxied and fits in client_body_buffer_size: "
        "raise that, and log $content_length."
    ),
    cookies="In nginx, add $http_cookie to log_format.",
    headers="In nginx, add $http_<name> to log_format for each header.",
    responses="An access log cannot hold them: use SecAuditLogParts with E, or a capture.",
)
APACHE = replace(
    NGINX,
    body="Apache's access log cannot hold them: use SecAuditLogParts with C, or a capture.",
    cut_body="",
    cookies="In Apache, add %{Cookie}i to LogFormat.",
    headers="In Apache, add %{Name}i to LogFormat for each header.",
)
NGINX_OR_APACHE = replace(
    NGINX,
    body=(
        "In nginx, add $request_body to log_format and pass that as --log-format; in Apache, use "
        "SecAuditLogParts with C."
    ),
    cookies="Log $http_cookie (nginx) or %{Cookie}i (Apache), and pass --log-format.",
    headers="Log $http_<name> (nginx) or %{Name}i (Apache), and pass --log-format.",
)
CADDY = replace(
    _without_bodies(
        "Caddy",
        "In Caddy, set the server option log_credentials.",
        "In Caddy, take the filter on request>headers out of the log's format.",
    ),
    body=f"Caddy's access log holds no request bodies by default: {_BEHIND}.",
    responses=f"Caddy's access log holds no response bodies by default: {_BEHIND}.",
)
TRAEFIK = _without_bodies(
    "Traefik",
    "In Traefik, set accessLog.format=json and accessLog.fields.headers.names.Cookie=keep.",
    "In Traefik, set accessLog.format=json and accessLog.fields.headers.defaultMode=keep.",
)
ENVOY = Remedies(
    body=f"Envoy's access log holds no request bodies: {_BEHIND}.",
    cookies='In Envoy, add "cookie": "%REQ(COOKIE)%" to json_format.',
    headers='In Envoy, add "http_<name>": "%REQ(<NAME>)%" to json_format for each header.',
    responses=f"Envoy's access log holds no response bodies: {_BEHIND}.",
)
HAPROXY = Remedies(
    body=f"HAProxy's httplog holds no request bodies: {_BEHIND}.",
    cookies='In HAProxy, add "capture request header Cookie len 512", and raise the log\'s len.',
    headers='In HAProxy, add "capture request header" for Host, User-Agent and Referer.',
    responses=f"HAProxy's httplog holds no response bodies: {_BEHIND}.",
)
IIS = _without_bodies(
    "IIS",
    "In IIS, select the W3C logging field cs(Cookie).",
    "In IIS, select cs-host, cs(User-Agent) and cs(Referer), and add a custom field cs(<Name>) "
    "for each other header.",
    _ELSEWHERE,
)
CLOUDFRONT = _without_bodies(
    "CloudFront",
    "In CloudFront, turn on cookie logging for the distribution.",
    "CloudFront's standard log has no other headers; AWS WAF's log has them all.",
)
LOAD_BALANCER = _without_bodies(
    "Elastic Load Balancing",
    "Elastic Load Balancing cannot log cookies; AWS WAF's log has them.",
    "Elastic Load Balancing logs no other headers; AWS WAF's log has them all.",
)
AWS_WAF = _without_bodies(
    "AWS WAF", "In AWS WAF, take the cookie header out of RedactedFields.", ""
)
CLOUDFLARE = _without_bodies(
    "Cloudflare's http_requests log",
    "In Cloudflare, name cookies as custom log fields, and add Cookies to the Logpush job.",
    "In Cloudflare, name headers as custom log fields, and add RequestHeaders to the Logpush job.",
)
