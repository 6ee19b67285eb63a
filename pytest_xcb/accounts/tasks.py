"""Managed tasks: what a session may belong to. Paths are stored as the file system's bytes."""

import os
import time
from pathlib import Path
from sqlite3 import Connection, Row

import msgspec

from pytest_xcb.accounts.runs import new_id
from pytest_xcb.diagnostics import workspace as codes


class Task(msgspec.Struct, frozen=True):
    """A stored piece of work for one provider and workspace. Some tools are offered only within one."""

    id: str
    provider: str
    workspace: str
    title: str
    requires_native: bool

    def covers(self, provider: str, workspace: Path) -> bool:
        return self.provider == provider and self.workspace == str(workspace.resolve())


def add_task(database: Connection, provider: str, workspace: Path, title: str, requires_native: bool) -> Task:
    title = title.encode(errors="replace").decode()
    task = Task(new_id("task"), provider, str(workspace.resolve()), title, requires_native)
    database.execute(
        "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?)",
        (task.id, provider, os.fsencode(task.workspace), title, requires_native, time.time()),
    )
    return task


def find_task(database: Connection, task: str) -> Task | None:
    row = database.execute("SELECT * FROM tasks WHERE id = ?", (task,)).fetchone()
    return _task(row) if row else None


def require_task(database: Connection, task: str, provider: str, workspace: Path) -> Task:
    found = find_task(database, task)
    if found is None:
        raise codes.TASK_UNKNOWN.error(task)
    if not found.covers(provider, workspace):
        raise codes.TASK_MISMATCH.error(
            task, detail=f"It is for {found.provider}, in {Path(found.workspace).name}."
        )
    return found


def all_tasks(database: Connection) -> list[Task]:
    return [_task(row) for row in database.execute("SELECT * FROM tasks ORDER BY rowid")]


def _task(row: Row) -> Task:
    return Task(
        row["id"], row["provider"], os.fsdecode(row["workspace"]), row["title"], bool(row["requires_native"])
    )
