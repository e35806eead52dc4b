from random import Random

from tests.engines.lua.nginx.api.support import agree, literal

DATES = [b"Thu, 18 Nov 2010 11:27:35 GMT", b"Tuesday, 29-Feb-00 23:50:13 GMT"]
DATES += [b"Tue Jun  1 00:00:59 2038", b"Tue Dec 31 23:50:13 1969", b"x,01 Mar 1970 00:00:00"]


def test_the_present_has_the_same_form(twins):
    code = """
        show(ngx.update_time())
        show(math.abs(ngx.now() - os.time()) < 5, ngx.time() == math.floor(ngx.now()))
        show(ngx.utctime() == os.date("!%Y-%m-%d %H:%M:%S", ngx.time()))
        show(ngx.localtime() == os.date("%Y-%m-%d %H:%M:%S", ngx.time()))
        show(ngx.today() == os.date("%Y-%m-%d", ngx.time()))
    """
    assert b"false" not in agree(twins, code)


def test_the_present_is_that_of_the_recording(alone):
    now = "{ ngx.now(), ' ', ngx.localtime(), ' ', ngx.var.time_local, ' ', ngx.req.start_time() }"
    expected = "1700000000.251 2023-11-14 22:13:20 14/Nov/2023:22:13:20 +0000 1700000000.251"
    assert alone.value(now, after=0.0015) == expected
    assert alone.value("ngx.today()", after=86400) == "2023-11-15"


def test_formatting(twins):
    random = Random(7)
    moments = [0, -1, 1.9, 2145916799, 2145916800, 1e12, "'1'", "nil"]
    moments += [random.randrange(2**33) for _ in range(100)]
    agree(twins, "".join(f"try(ngx.http_time, {m}) try(ngx.cookie_time, {m})" for m in moments))


def test_parsing(twins):
    random = Random(8)
    dates = [*DATES, b""]
    for _ in range(1000):
        date, place = random.choice(DATES), random.randrange(25)
        replacement = random.choice([b"", b" ", b"0", b"3", b"9", b"J", b"a", b"-", b","])
        dates.append(date[:place] + replacement + date[place + random.randrange(2) :])
    calls = "".join(f"show({text}, ngx.parse_http_time({text}))" for text in map(literal, dates))
    agree(twins, calls + "try(ngx.parse_http_time, 1)")
