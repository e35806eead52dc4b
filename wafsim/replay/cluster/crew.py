"""The workers of one replay on a cluster."""

from functools import partial

from wafsim.engines.protocol import EngineSpec
from wafsim.model.display import counted
from wafsim.model.rules import LoadedRules
from wafsim.replay.cluster.link import Link
from wafsim.replay.cluster.remote_process import RemoteProcess
from wafsim.replay.cluster.roster import Roster
from wafsim.replay.cluster.user_files import WithUsersFiles
from wafsim.replay.crew import SupervisedCrew
from wafsim.replay.supervisor import Supervisor

_UNLIKE = (
    "The times come from unlike machines ({}), and are mixed. They hold for none of them, nor does "
    "a capacity or a ranking for other hardware. Time the rules on machines of one kind."
)


class ClusterCrew(SupervisedCrew):
    """As large as the cluster, but for `jobs` above 1."""

    def __init__(
        self, address: str, spec: EngineSpec, timed: bool, timeout: float, jobs: int, scores: bool
    ) -> None:
        self._timed = timed
        self._link = Link(address)
        try:
            self._roster = roster = Roster(self._link, timed)
            size = roster.capacity() if jobs == 1 else min(jobs, roster.capacity())
            start = partial(RemoteProcess, roster)
            super().__init__(
                size, partial(Supervisor, WithUsersFiles(spec), timed, timeout, scores, start)
            )
        except BaseException:
            self._link.close()
            raise
        if timed:
            self.host = next(iter(roster.used.values())).host

    @property
    def notes(self) -> list[str]:
        used, losses = self._roster.used, len(self._roster.losses)
        machines = counted(len({each.identity for each in used.values()}), "machine")
        notes = [f"The engines ran on {counted(len(used), 'Dask worker')}, on {machines}."]
        if self._timed:
            notes.append("Times are those of the cluster, and 'this machine' means its machines.")
        if losses:
            notes.append(f"The cluster lost {counted(losses, 'worker')}, whose tasks ran again.")
        return notes + super().notes

    @property
    def warnings(self) -> list[str]:
        kinds = sorted({machine.kind for machine in self._roster.used.values()})
        return [_UNLIKE.format("; ".join(kinds))] if self._timed and kinds[1:] else []

    def wait_until_open(self) -> LoadedRules:
        """All of them, so that an unfit worker is found before the first request."""
        loaded, *_ = [supervisor.wait_until_open() for supervisor in self._supervisors]
        return loaded

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._link.close()
