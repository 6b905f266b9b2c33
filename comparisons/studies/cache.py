"""Gets tasks done: from the store where it has them, and else from the executor."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from .executors import Executor
from .store import Store
from .tasks.base import Record, Task, failure
from .tasks.training import TrainTask
from .time_left import TimeLeft

MOST_LOAD_FAILURES = 2  # in a row, after which the rest of a method's runs are not waited for


class TaskCache:
    """A failure is never stored, so the next run of the study tries again."""

    def __init__(self, store: Store, executor: Executor, time_left: TimeLeft) -> None:
        self._store, self._executor, self._time_left = store, executor, time_left
        self._records: dict[str, Record] = {}
        self._load_failures: defaultdict[str, list[str]] = defaultdict(list)

    def finished(self, task: Task) -> Record:
        return self._records[task.key_with_limit]

    def complete(self, tasks: Iterable[tuple[str, Task]]) -> None:
        """Each task comes with the name of a group of tasks that take about equally long."""
        waiting = {
            task.key_with_limit: (group, task) for group, task in tasks if not self._recall(task)
        }
        self._time_left.expect(waiting.values())
        under_way: dict[Future[Record], tuple[str, Task]] = {}
        for group, task in waiting.values():
            if len(reasons := self._load_failures[task.loader.identity]) >= MOST_LOAD_FAILURES:
                self._settle(group, task, failure(reasons[-1]))
            else:
                under_way[self._executor.submit(self._with_checkpoint(task))] = group, task
            while len(under_way) >= self._executor.capacity:
                self._collect(under_way)
        while under_way:
            self._collect(under_way)

    def _recall(self, task: Task) -> bool:
        for key in dict.fromkeys([task.key_with_limit, task.key]):
            stored = task.key_with_limit not in self._records and self._store.get(key)
            if stored and (key == task.key_with_limit or task.ended_freely(stored)):
                self._records[task.key_with_limit] = stored | {"key": key}
        return task.key_with_limit in self._records

    def _with_checkpoint(self, task: Task) -> Task:
        if not isinstance(task, TrainTask) or self._executor.is_remote:
            return task
        file = self._store.agent_file(task.key).with_suffix(".checkpoint")
        return replace(task, checkpoint=file.resolve())

    def _collect(self, under_way: dict[Future[Record], tuple[str, Task]]) -> None:
        # With no timeout, Windows would not notice Ctrl-C.
        for future in wait(under_way, 0.5, FIRST_COMPLETED).done:
            self._settle(*under_way.pop(future), self._executor.record_of(future))

    def _settle(self, group: str, task: Task, record: Record) -> None:
        if "failure" not in record:
            self._load_failures[task.loader.identity].clear()
            key = task.key if task.ended_freely(record) else task.key_with_limit
            record = self._store.put(key, record) | {"key": key}
        elif not record["has_loaded"]:
            self._load_failures[task.loader.identity].append(record["failure"])
        self._records[task.key_with_limit] = record
        self._time_left.note(group)
