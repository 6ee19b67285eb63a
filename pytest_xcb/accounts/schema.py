"""The stored format. Times are seconds since the epoch.

`login` is a digest of a provider and a home (or an endpoint). Leases, stops and quota hang on it and not
on an account's name, so a second name for one login can neither run beside it nor escape its stop.
"""

_TABLES = (
    """CREATE TABLE accounts (
        id TEXT PRIMARY KEY, provider TEXT NOT NULL, home BLOB NOT NULL, login TEXT NOT NULL UNIQUE,
        leases INTEGER NOT NULL, created_at REAL NOT NULL)""",
    """CREATE TABLE stops (
        login TEXT NOT NULL, category TEXT NOT NULL, observed_at REAL NOT NULL, ends_at REAL,
        condition TEXT, PRIMARY KEY (login, category))""",
    """CREATE TABLE quotas (login TEXT PRIMARY KEY, windows TEXT NOT NULL, refreshed_at REAL NOT NULL)""",
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, provider TEXT NOT NULL, workspace TEXT NOT NULL, title TEXT NOT NULL,
        requires_native INTEGER NOT NULL, created_at REAL NOT NULL)""",
    """CREATE TABLE grants (
        workspace TEXT NOT NULL, provider TEXT NOT NULL, roots TEXT NOT NULL, created_at REAL NOT NULL,
        PRIMARY KEY (workspace, provider))""",
    """CREATE TABLE sessions (
        id TEXT PRIMARY KEY, provider TEXT NOT NULL, account TEXT NOT NULL, task TEXT,
        state TEXT NOT NULL, started_at REAL NOT NULL)""",
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, login TEXT NOT NULL,
        purpose TEXT NOT NULL, state TEXT NOT NULL, code TEXT, owner_pid INTEGER NOT NULL,
        owner_birth TEXT NOT NULL, pid_space TEXT NOT NULL, started_at REAL NOT NULL, ended_at REAL)""",
    "CREATE INDEX runs_by_session ON runs (session)",
    "CREATE INDEX runs_by_state ON runs (state, login)",
    """CREATE TABLE effects (
        id TEXT PRIMARY KEY, run TEXT NOT NULL REFERENCES runs, tool TEXT NOT NULL, call TEXT NOT NULL,
        state TEXT NOT NULL, started_at REAL NOT NULL, ended_at REAL)""",
    "CREATE INDEX effects_by_run ON effects (run)",
    """CREATE TABLE processes (
        id TEXT PRIMARY KEY, run TEXT NOT NULL REFERENCES runs, effect TEXT REFERENCES effects,
        state TEXT NOT NULL, pid INTEGER, birth TEXT, status INTEGER, started_at REAL NOT NULL,
        ended_at REAL)""",
    "CREATE INDEX processes_by_run ON processes (run)",
)
_ACCESS_IN_GRANTS = (
    "ALTER TABLE grants ADD COLUMN network INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE grants ADD COLUMN github INTEGER NOT NULL DEFAULT 0",
)

MIGRATIONS = (_TABLES, _ACCESS_IN_GRANTS)
"""The statements that lead to each version from the one before. A released step never changes."""
VERSION = len(MIGRATIONS)
