from contextlib import closing
from itertools import islice

from tests.traffic.support import LOG_LINE
from wafsim.traffic import Source, SpooledTraffic, Traffic, spool


def test_each_pass_gives_all_exchanges_wherever_the_last_one_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_GROUP_BYTES", 1000)
    (log := tmp_path / "log").write_bytes(LOG_LINE * 23)
    expected = list(Traffic([Source(str(log))]))
    with closing(SpooledTraffic(Traffic([Source(str(log))]))) as traffic:
        for count in (2, 9, 5, 14, 30):
            assert list(islice(traffic, count)) == expected[:count]
        log.unlink()
        assert [traffic.progress() for _ in traffic] == [n / 23 for n in range(1, 24)]
