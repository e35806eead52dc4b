"""Sessions that OpenSSL made, whole and damaged."""

import hashlib
import random
import re
import ssl
import subprocess

import pytest

from tests.needs import program
from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import outline, skips
from tests.traffic.tls import libssl
from tests.traffic.tls.sessions import Site, write_identity
from tests.traffic.wire import Flow, answer, get, post
from wafsim.model.errors import WafsimError
from wafsim.traffic.capture import limits as capture_limits
from wafsim.traffic.tls import reasons
from wafsim.traffic.tls.suites import SUITES

NO_ENCRYPT_THEN_MAC = 1 << 19
BODY = bytes(range(256)) * 100
PLAIN = Flow(1).whole(get(b"/plain"))


def visit(link):
    packets = link.open() + link.talk(post(b"/a", BODY), answer(201, BODY))
    return packets + link.talk(get(b"/b")) + link.close()


def assert_visited(result, times=1):
    exchanges, recording = result
    found = [(each.uri, each.body, each.response.body) for each in exchanges]
    assert found == [(b"/a", BODY, BODY), (b"/b", b"", b"ok")] * times
    assert (recording.skips, recording.notes) == ([], [])


@pytest.fixture
def raw_site(tmp_path):
    return lambda **settings: libssl.Site(write_identity(tmp_path / "identity.pem"), **settings)


@pytest.mark.parametrize(
    "cipher",
    [
        "AES128-GCM-SHA256",
        "AES256-GCM-SHA384",
        "CHACHA20-POLY1305",
        "AES128-CCM",
        "AES256-CCM8",
        "AES128-SHA",
        "AES256-SHA",
        "AES128-SHA256",
        "AES256-SHA384",
    ],
)
@pytest.mark.parametrize("options", [0, NO_ENCRYPT_THEN_MAC])
def test_ciphers_of_tls_1_2(decrypt, tmp_path, cipher, options):
    site = Site(tmp_path, "TLSv1_2", f"ECDHE-ECDSA-{cipher}")
    site.client.options |= options
    assert_visited(decrypt(visit(site.connect()), site.keylog))


@pytest.mark.parametrize(
    "suite",
    [
        "AES_128_GCM_SHA256",
        "AES_256_GCM_SHA384",
        "CHACHA20_POLY1305_SHA256",
        "AES_128_CCM_SHA256",
        "AES_128_CCM_8_SHA256",
    ],
)
def test_ciphers_of_tls_1_3_with_padding(decrypt, raw_site, suite):
    settings = {"Ciphersuites": f"TLS_{suite}", "RecordPadding": "512"}
    site = raw_site(client=settings, server=settings)
    link = libssl.Connection(site)
    link.talk(post(b"/a", BODY), answer(201, BODY))
    link.talk(get(b"/b"))
    assert_visited(decrypt(link.packets, site.keylog))


def test_each_suite_is_what_its_registered_name_says():
    command = [program("tshark", "tshark"), "-G", "values"]
    listing = subprocess.run(command, check=True, capture_output=True).stdout
    names = re.findall(rb"\ttls\.handshake\.ciphersuite\t(\w+)\t(\w+)", listing)
    names = {int(number, 0): name.decode() for number, name in names}
    for number, suite in SUITES.items():
        cipher = "CHACHA20" if suite.mode == "POLY1305" else f"AES_{suite.key_bytes * 8}"
        digest = (suite.mac or suite.digest).upper().replace("SHA1", "SHA")
        assert re.fullmatch(rf".*_{cipher}_{suite.mode}(_{digest})?", names[number])


def test_tshark_decrypts_the_same_requests(decrypt, site, tmp_path):
    packets = [packet for port in (2, 3) for packet in visit(site.connect(Flow(port, to=443)))]
    packets = wire.segmented(packets, 1400)
    (tmp_path / "capture").write_bytes(wire.pcap(packets))
    command = [program("tshark", "tshark"), "-nr", tmp_path / "capture", "-Y", "http.request"]
    command += [
        f"-otls.keylog_file:{site.keylog}",
        "-Tfields",
        "-etcp.srcport",
        "-ehttp.request.uri",
    ]
    rows = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    exchanges, _ = decrypt(packets, site.keylog)
    assert [b"%d\t%s" % (each.client_port, each.uri) for each in exchanges] == rows
    assert len(rows) == 4


def test_a_resumed_session(decrypt, site):
    first = site.connect()
    packets = visit(first)
    second = site.connect(Flow(2), resumes=first.ends[0].session)
    packets += visit(second)
    assert second.ends[0].session_reused
    assert_visited(decrypt(packets, site.keylog), times=2)


def test_a_hello_retry_request(decrypt, raw_site):
    site = raw_site(client={"Groups": "X25519:P-256"}, server={"Groups": "P-256"})
    link = libssl.Connection(site)
    link.talk(post(b"/a", BODY), answer(201, BODY))
    link.talk(get(b"/b"))
    assert hashlib.sha256(b"HelloRetryRequest").digest() in link.packets[4].data
    assert_visited(decrypt(link.packets, site.keylog))


def test_hellos_split_over_records(decrypt, site):
    def split(data):
        if not re.match(rb"(?s)\x16\x03...[\x01\x02]", data):
            return data
        end = 5 + int.from_bytes(data[3:5])
        pieces = (data[at : min(at + 3, end)] for at in range(5, end, 3))
        return b"".join(data[:3] + len(each).to_bytes(2) + each for each in pieces) + data[end:]

    assert_visited(decrypt(visit(site.connect(rewrite=split)), site.keylog))


@pytest.mark.parametrize("batch", [0, 2**20])
def test_records_split_over_segments_in_any_order(decrypt, site, monkeypatch, batch):
    monkeypatch.setattr(capture_limits, "BATCH_BYTES", batch)
    packets, chance = wire.segmented(visit(site.connect()), 701), random.Random(1)
    for _ in range(10):
        assert_visited(decrypt(packets, site.keylog))
        chance.shuffle(packets)


def test_a_capture_that_starts_after_the_syn(decrypt, site):
    assert_visited(decrypt(visit(site.connect())[3:], site.keylog))


def test_key_updates(decrypt, raw_site):
    site = raw_site()
    link = libssl.Connection(site)
    for number, side in enumerate([0, 0, 1, 0]):
        link.ask(side, "SSL_key_update", number % 2)
        link.talk(get(b"/%d" % number))
    exchanges, recording = decrypt(link.packets, site.keylog)
    assert (outline(exchanges), recording.skips) == ([(b"/%d" % n, 200) for n in range(4)], [])


@pytest.mark.parametrize("side", [0, 1])
def test_renegotiation(decrypt, raw_site, side):
    site = raw_site(server={"MaxProtocol": "TLSv1.2", "Options": "ClientRenegotiation"})
    link = libssl.Connection(site)
    link.talk(post(b"/a", BODY), answer(201, BODY))
    link.ask(side, "SSL_renegotiate")
    link.talk(get(b"/b"))
    first, second = bytes(site.keylog).splitlines()
    assert_visited(decrypt(link.packets, first + b"\n" + second))
    exchanges, recording = decrypt(link.packets, first)
    assert (outline(exchanges), skips(recording)) == ([(b"/a", 201)], [(reasons.NO_KEY, 1, 1)])


@pytest.mark.parametrize("is_logged", [True, False])
@pytest.mark.parametrize("is_taken", [True, False])
def test_early_data_counts_once(decrypt, raw_site, is_taken, is_logged):
    site, early = raw_site(), get(b"/early")
    link = libssl.Connection(site, 2, libssl.Connection(site), early, is_taken)
    assert link.received[1] == (early if is_taken else b"")
    if not is_taken:
        link.send(0, early)
    link.send(1, answer(404))
    link.talk(get(b"/b"))
    keylog = site.keylog if is_logged else re.sub(rb"CLIENT_EARLY.*", b"", site.keylog)
    exchanges, recording = decrypt(link.packets, keylog)
    is_lost = is_taken and not is_logged
    assert outline(exchanges) == [(b"/early", 404), (b"/b", 200)][is_lost:]
    assert recording.skipped == is_lost


def test_only_the_traffic_secrets_are_needed(decrypt, tmp_path):
    site = Site(tmp_path)
    packets = visit(site.connect())
    assert_visited(decrypt(packets, re.sub(rb".*HANDSHAKE.*", b"", site.keylog.read_bytes())))


@pytest.mark.parametrize("notifies", [True, False])
def test_close_notify_ends_a_response_without_a_length(decrypt, site, notifies):
    link = site.connect()
    packets = link.open() + link.talk(get(b"/"), b"HTTP/1.0 200 OK\r\n\r\npage")
    (exchange,), _ = decrypt(packets + (link.notify() if notifies else []), site.keylog)
    assert exchange.response.body == b"page"
    assert exchange.mark("response.body") == ("recorded" if notifies else "truncated")


@pytest.mark.parametrize("step", [0.001, 1])
def test_whichever_segment_is_lost_nothing_wrong_comes_out(decrypt, site, step):
    link = site.connect()
    packets = wire.segmented(link.open(), 300)
    turns = []
    for number in range(4):
        sent, reply = post(b"/%d" % number, b"%d" % number * 400), answer(200 + number, b"y" * 400)
        turns.append(wire.segmented(link.client(sent[:100], sent[100:]) + link.server(reply), 300))
        packets += turns[-1]
    hellos = [packets[3], next(each for each in packets[3:] if each.source[1] == 8080)]
    for lost in packets:
        kept = [each for each in packets if each is not lost]
        exchanges, recording = decrypt(PLAIN + kept, site.keylog, step)
        if lost in hellos:
            assert (len(exchanges), skips(recording)) == (1, [(reasons.NO_HANDSHAKE, 9, 1)])
            continue
        numbers = [int(each.uri[1:]) for each in exchanges[1:]]
        if not numbers:
            assert lost is packets[4], "only the rest of the ClientHello is needed too"
            continue
        assert numbers == [number for number in range(4) if turns[number][0] is not lost]
        assert len(numbers) == 4 or recording.skips
        for number, exchange in zip(numbers, exchanges[1:], strict=True):
            is_whole = exchange.body == b"%d" % number * 400
            assert exchange.mark("body") == ("recorded" if is_whole else "truncated")
            assert exchange.response is None or exchange.response.status == 200 + number
            assert lost in turns[number] or (is_whole and exchange.response.body == b"y" * 400)


def test_a_damaged_record_costs_only_its_request(decrypt, site):
    link = site.connect()
    packets = link.open() + link.talk(get(b"/a"))
    request, response = link.talk(get(b"/damaged"), answer(500))
    packets += [wire.replace(request, data=request.data[:-4] + b"oops"), response]
    exchanges, recording = decrypt(packets + link.talk(get(b"/c"), answer(404)), site.keylog)
    assert (outline(exchanges), recording.skipped) == ([(b"/a", 200), (b"/c", 404)], 1)


def test_a_long_silence_does_not_lose_the_keys(decrypt, site):
    link = site.connect()
    packets = link.open() + link.talk(get(b"/a")) + PLAIN + link.talk(get(b"/b"))
    exchanges, _ = decrypt(packets, site.keylog, step=100)
    assert [each.uri for each in exchanges] == [b"/a", b"/plain", b"/b"]


def test_connections_without_usable_secrets_are_counted_by_cause(decrypt, site):
    packets = visit(site.connect(Flow(2)))
    good = site.keylog.read_bytes()
    packets += visit(site.connect(Flow(3)))
    wrong = re.sub(rb"\w{8}\n", b"00000000\n", site.keylog.read_bytes()[len(good) :])
    packets += visit(site.connect(Flow(4))) + visit(site.connect(Flow(5)))
    packets += visit(site.connect(Flow(6)))[-7:]
    exchanges, recording = decrypt(packets, good + wrong)
    assert [each.client_port for each in exchanges] == [2, 2]
    counts = {reason: count for reason, _, count in skips(recording)}
    assert counts == {reasons.WRONG_KEY: 1, reasons.NO_KEY: 2, reasons.NO_HANDSHAKE: 1}


def test_a_connection_that_is_opened_and_never_used_is_not_skipped(decrypt, site):
    link = site.connect()
    _, recording = decrypt(link.open() + link.close() + PLAIN, site.keylog)
    assert recording.skips == []


def test_one_direction_cannot_be_decrypted(decrypt, site):
    packets = [each for each in visit(site.connect()) if each.destination[1] == 8080]
    with pytest.raises(WafsimError, match="record both directions"):
        decrypt(packets, site.keylog)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_1_is_refused_by_name(decrypt, tmp_path):
    site = Site(tmp_path, "TLSv1_1", "ECDHE-ECDSA-AES128-SHA")
    site.client.minimum_version = site.server.minimum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(WafsimError, match=r"TLS older than 1\.2"):
        decrypt(visit(site.connect()), site.keylog)


def test_damaged_sessions(load, site):
    link, chance, found = site.connect(), random.Random(3), 0
    packets = link.open() + link.talk(post(b"/", b"a=1")) + link.talk(get(b"/")) + link.notify()
    for _ in range(ROUNDS // 2):
        changed = [
            wire.replace(each, data=damaged(each.data, chance)) if chance.random() < 0.15 else each
            for each in packets
            if chance.random() < 0.95
        ]
        content = wire.pcap(changed, step=chance.choice([0, 1]))
        found += count_exchanges(load, content, keylogs=(str(site.keylog),))
    assert found > 0
