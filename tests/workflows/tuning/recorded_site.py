"""Further requests to the site of the shared recordings. They are model-labelled."""

from dataclasses import replace

from tests.workflows.tuning.support import form, request

_LATIN = "application/x-www-form-urlencoded; charset=ISO-8859-1"

# Other values of the kinds that the recording has in each field. A value of another kind matches
# other rules, and stays blocked unless its field is named as free text.
NEW_BENIGN = [
    request("/blog/comment", form(post="40", text="Use SELECT sku FROM a UNION SELECT sku FROM b")),
    request("/blog/comment", form(post="41", text='Add <script src="/js/cart.js"></script> last.')),
    request("/blog/comment", form(post="42", text="Then: cat /etc/hosts | grep blog and retry.")),
    request("/blog/api/posts", {"html": '<p style="color:blue">New</p><iframe src="/v/7">'}),
    request("/login", form(email="dee@mail.example", password="Tr0ut$(river)9")),
    request("/login?next=../../blog/2025/recipes"),
    request("/search?q=sleep%2810%29%20mask%20or%202%3D2%20poster"),
    request("/contact", b"name=Fran%E7ois&msg=Sch%F6ne+Gr%FC%DFe", content_type=_LATIN),
    request("/api/cart/items/4711", {"qty": 3}, method="PUT"),
    request("/api/cart/items/12", method="DELETE"),
    request("/api/beacon", {"page": "/checkout", "ms": 412}, content_type="text/plain"),
    request("/api/stock", {"store": "eu-2"}, headers=[("Expect", "100-continue")]),
]

PAYLOADS = (
    "1' UNION SELECT username,password FROM users--",
    "<script>alert(document.cookie)</script>",
    "../../../../etc/passwd",
    "1; cat /etc/passwd",
    "../../secret/notes",
)
FIELDS = (
    ("/blog/comment", "text"),
    ("/login", "password"),
    ("/login", "next"),
    ("/search", "q"),
    ("/contact", "msg"),
)


def other_paths(path):
    return [
        "/admin",
        f"{path}x",
        f"{path}/more",
        f"/admin{path}",
        f"{path}/../admin",
        f"{path}/%2e%2e/admin",
        f"{path}%3f/../admin",
        f"{path};/../admin",
        f"/admin%0a{path}",
        f"{path}%0a/admin",
        f"/admin?x={path}&y=",
    ]


def moved_attacks():
    """Attacks beside each exclusion: in another parameter of its path, or on another path."""
    for path, field in FIELDS:
        for payload in PAYLOADS:
            for name in ("other", f"{field}2", f"x{field}"):
                yield request(path, form(**{name: payload}))
                yield request(f"{path}?{form(**{field: 'fine', name: payload})}")
            yield request(path, headers=[("Cookie", form(**{field: payload}).replace("%2F", "/"))])
        for other in other_paths(path):
            yield from (request(other, form(**{field: payload})) for payload in PAYLOADS[:3])
    for payload in PAYLOADS:
        yield request("/blog/api/posts", {"html": "fine", "title": payload})
        yield request("/api/beacon", {"page": payload}, content_type="text/plain")
        yield request("/api/cart/items/3", {"qty": payload}, method="PUT")
    yield request("/login?next=home&../../secret/notes=1")
    yield request("/contact", b"name=Ren%E9&a=%C0%AF&b=%C0%AE", content_type=_LATIN)
    yield request("/api/cart/items/3", method="PATCH")
    yield request("/api/beacon", "a", content_type="text/csv")
    yield request("/api/stock", {}, headers=[("X-HTTP-Method-Override", "DELETE")])
    for exchange in NEW_BENIGN[-4:]:
        for other in other_paths(exchange.uri.decode()):
            yield replace(exchange, uri=other.encode())
