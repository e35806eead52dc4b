import gzip

import pytest

from tests.support import write_trace
from wafsim import replay_traffic
from wafsim.model.errors import WafsimError
from wafsim.traffic import ReadOptions, Source, Traffic, limits


def traffic_with(tmp_path, labels, *requests, of_file=None, **options):
    trace = write_trace(tmp_path / "trace", *(requests or ({"id": "a1"}, {"id": "2"}, {"id": "c"})))
    (tmp_path / "labels").write_bytes(labels.encode() if isinstance(labels, str) else labels)
    reading = ReadOptions(labels=(str(tmp_path / "labels"),), **options)
    return Traffic([Source(str(trace), of_file)], reading)


def labels_of(traffic):
    return [exchange.label for exchange in traffic]


@pytest.mark.parametrize(
    "content",
    [
        '{"id": "a1", "label": "benign"}\n\n{"id": 2, "label": "attack", "why": []}\n{"id": "c"}',
        '[\n {"id": "a1", "label": "benign"},\n {"id": "2", "label": "attack"}\n]',
        "id,label\na1,benign\n2,attack\nc,\n",
        "a1,benign\n2.0,attack",
        "\ufeffsep=;\r\nLabels;;\r\n;;\r\nLabel;Note;Request ID\r\nBenign;x;a1\r\nATTACK ;;2\r\n",
        'note,id,label\r"two\rlines, ""quoted""",a1,benign\r,"2", attack\r',
        "id,label\na1,benign\n\ufefflabel,id\nattack,2\nattack,2\n",
        "client\tid\tlabel\n\ta1\tbenign\n192.0.2.1\t2\tattack\n".encode("utf-16"),
        "id,label,note\na1,benign,café\n2,attack\n".encode("cp1252"),
        gzip.compress(b"id,label\na1,benign\n2,attack\n", mtime=0),
    ],
)
def test_each_way_to_save_the_file_gives_the_same_labels(tmp_path, content):
    traffic = traffic_with(tmp_path, content)
    assert labels_of(traffic) == ["benign", "attack", None]
    assert not traffic.recordings[0].warnings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "id,label\na1,benign\n\na1,attack",
            r"labels:4: id a1 is attack here, but benign at .*:2$",
        ),
        ("client,label\n::ffff:192.0.2.1,benign\n192.0.2.1/32,attack", r"labels:3: .* at .*:2$"),
        ("id,label\na1,good", 'labels:2: the label must be "benign" or "attack", not "good"'),
        ("id,label\n,benign", 'labels:2: a label needs an "id"'),
        ("client,label\noffice,benign", "labels:2: the client must be an address"),
        ('id,label\n"a1,benign\n2,attack', "labels:2: bad CSV"),
        ("id,note,label\na1,benign", "labels:2: this row has fewer cells"),
        ("id,label,Label\na1,benign,attack", 'labels:1: two columns give the "label"'),
        ("name,verdict\na1,benign", "not a labels file"),
        ('{"id": "a1", "label": "benign"}\n{"id": "2", "lab', "labels:2: "),
        ('{"id": "a1", "label": "benign", "label": "attack"}', "labels:1: a key appears twice"),
        ('{"id": true, "label": "benign"}', 'labels:1: "id" must be a string'),
        ("id,label\n", "holds no labels"),
        ("", "holds no labels"),
        (gzip.compress(b"id,label\n" + b"a1,benign\n" * 9, mtime=0)[:-9], "cut"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(WafsimError, match=message):
        traffic_with(tmp_path, content)


def test_the_most_specific_label_wins(tmp_path):
    labels = "id,client,label\nx,,benign\n,192.0.2.0/24,attack\n,192.0.2.8/29,benign\n,::/0,attack"
    traffic = traffic_with(
        tmp_path,
        labels,
        {"id": "x", "label": "attack", "client": "192.0.2.1"},
        {"label": "benign", "client": "192.0.2.1"},
        {"client": "::ffff:192.0.2.1"},
        {"client": "192.0.2.9"},
        {"client": "2001:db8::1"},
        {"client": "unix:"},
        of_file="benign",
    )
    assert labels_of(traffic) == ["benign", "benign", "attack", "benign", "attack", "benign"]
    assert "The labels file changed the label of 3 requests." in traffic.recordings[0].notes


def test_the_client_is_the_one_behind_the_proxy(tmp_path):
    request = {"client": "10.0.0.1", "headers": [["X-Real-IP", "192.0.2.1"]]}
    labels = "ip,label\n192.0.2.1,attack"
    assert labels_of(traffic_with(tmp_path, labels, request, client_header="X-Real-IP")) == [
        "attack"
    ]


def test_entries_that_match_no_request_or_several_are_reported_on_each_pass(tmp_path):
    labels = "id,label\n1,benign\n7,attack\n2,attack"
    traffic = traffic_with(tmp_path, labels, {}, {}, {"id": "2"})
    for _ in range(2):
        assert labels_of(traffic) == ["benign", "attack", "attack"]
        unused, shared = traffic.recordings[0].warnings
        assert (
            unused == f"Labels that matched no request: 1 of 3 (first: {tmp_path}/labels:3, id 7)."
        )
        assert "several requests with one id: 1 of 3" in shared


def test_too_many_labels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABELS", 1)
    with pytest.raises(WafsimError, match="labels:2: more than 1 labels"):
        traffic_with(tmp_path, "a,benign\nb,benign")


def test_no_output_replaces_the_labels_file(tmp_path):
    traffic_with(tmp_path, "a1,benign")
    with pytest.raises(WafsimError, match="one of the inputs"):
        replay_traffic(tmp_path / "trace", labels=tmp_path / "labels", out=tmp_path / "labels")
