"""Orders tasks by their dependencies."""


class CycleError(ValueError):
    """Some tasks depend on each other."""


def build_order(needs: dict[str, list[str]]) -> list[str]:
    """Every task, each after all that it needs."""
    waiting = {task: set(required) for task, required in needs.items()}
    for required in needs.values():
        for task in required:
            waiting.setdefault(task, set())
    order = []
    while ready := [task for task, required in waiting.items() if not required]:
        chosen = min(ready)
        order.append(chosen)
        del waiting[chosen]
        for required in waiting.values():
            required.discard(chosen)
    if waiting:
        raise CycleError(", ".join(sorted(waiting)))
    return order


def to_rebuild(needs: dict[str, list[str]], changed: list[str]) -> list[str]:
    """The changed tasks and all that depend on them, in build order."""
    order = build_order(needs)
    stale = set(changed)
    if unknown := stale.difference(order):
        raise KeyError(min(unknown))
    for task in order:
        if any(required in changed for required in needs.get(task, [])):
            stale.add(task)
    return [task for task in order if task in stale]
