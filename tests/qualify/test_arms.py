"""Which attempts a run makes, in which order, and what a dry run shows of them."""

from tests.support import contracts
from tests.support.projects import Project, providers, second_contract


def names(items):
    return [item.removeprefix("contracts/").replace("/contract.toml::qualify", "") for item in items]


def test_arms_take_turns_and_shards_share_out_the_same_attempts(tmp_path):
    project = Project(tmp_path, second_contract(), frozen=("fees", "tolls"))
    options = ["--xcb-execute", "--xcb-provider=codex", "--xcb-provider=claude", "--xcb-attempts=2"]
    options += ["--xcb-model=codex:a", "--xcb-model=codex:b:7", "--xcb-model=claude:c", "--xcb-effort=low"]
    whole = names(project.collected(*options))
    assert whole == [
        f"{contract}[{arm}-low{repeat}]"
        for repeat in ("", "#2")
        for contract in ("fees", "tolls")
        for arm in ("codex-a", "codex-b:7", "claude-c")
    ]
    shards = [names(project.collected(*options, f"--xcb-shard={number}/2")) for number in (1, 2)]
    assert sorted(shards[0] + shards[1]) == sorted(whole)
    assert [sum("claude" in name for name in shard) for shard in shards] == [2, 2]
    assert names(project.collected("--xcb-provider=baseline", "--xcb-contract=tolls")) == ["tolls[baseline]"]
    assert names(project.collected("--xcb-provider=baseline", "contracts/tolls")) == ["tolls[baseline]"]


def test_a_shard_with_no_attempts_passes_and_leaves_a_report_to_join(project):
    run = project.pytest("--xcb-provider=baseline", "--xcb-shard=2/2")
    assert (run.status, run.attempts()) == (0, [])


def test_a_dry_run_shows_the_exact_prompts_and_starts_nothing(project):
    project.write(
        {"conftest.py": providers("{'mine': scripted(author={})}"), "terse/architect.md": "Be terse."}
    )
    options = ["--xcb-provider=mine", "--xcb-prompts", "terse", "--xcb-model=m", "--xcb-effort=high"]
    dry = project.pytest("--xcb-dry-run", *options, "--xcb-attempts=2")
    assert (dry.status, dry.folder) == (0, None)
    assert dry.output.endswith("Dry run: 2 attempts, at most 6 role invocations. Nothing was started.\n")

    run = project.pytest(*options)
    architect, author = run.facts("launched")
    assert "Be terse." in architect["instructions"]
    assert all(
        text in dry.output
        for text in (architect["instructions"], architect["prompt"], author["instructions"])
    )
    ((model, effort, prompts),) = run.attempts("model", "effort", "prompts")
    assert (model, effort, prompts.partition("@")[0]) == ("m", "high", "terse")


def test_a_native_dry_run_needs_no_cli_commit_or_consent_and_states_the_authors_tool(project):
    before = contracts.contents(project.path)
    options = ["--xcb-provider=claude", "--xcb-author-tools", "--xcb-max-invocations=4", "--xcb-attempts=2"]
    run = project.xdist("--xcb-dry-run", *options, "-n2", env={"PATH": ""})
    assert run.status == 0
    assert run.output.count("`workspace_exec` at most 20 times") == 1
    assert "at most 4 role invocations" in run.output
    assert contracts.contents(project.path) == before
