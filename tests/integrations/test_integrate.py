"""`xcb integrate` on files as people keep them."""

import json
import subprocess

import pytest

from pytest_xcb.integrations import install
from pytest_xcb.integrations.install import integrate
from pytest_xcb.vendors import VENDORS
from tests.support.contracts import commit, contents, refused, write

CLAUDE = VENDORS["claude"]
SETTINGS, SKILL = ".claude/settings.json", ".claude/skills/xcb-gate/SKILL.md"
THEIRS = {
    "permissions": {"allow": ["Bash(é *)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "?"}]}]},
}


def actions(project, vendor=CLAUDE, remove=False):
    return [outcome.action for outcome in integrate(project, vendor, remove=remove)]


@pytest.mark.parametrize("vendor", VENDORS.values(), ids=VENDORS)
def test_it_can_run_twice_and_removing_leaves_nothing(tmp_path, vendor):
    assert actions(tmp_path, vendor) == ["written", "written"]
    assert actions(tmp_path, vendor) == ["unchanged", "unchanged"]
    assert actions(tmp_path, vendor, remove=True) == ["removed", "removed"]
    assert actions(tmp_path, vendor, remove=True) == ["unchanged", "unchanged"]
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(("indent", "ending", "mark"), [(2, "\n", ""), ("\t", "\r\n", "\ufeff")])
def test_the_users_settings_are_kept_and_restored(tmp_path, indent, ending, mark):
    saved = (
        (mark + json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n").replace("\n", ending).encode()
    )
    (write(tmp_path, {SETTINGS: saved}) / SETTINGS).chmod(0o600)
    actions(tmp_path)
    settings = json.loads((tmp_path / SETTINGS).read_bytes())
    (hook,) = settings["hooks"]["Stop"].pop()["hooks"]
    assert settings == THEIRS and "xcb hook stop" in hook["command"]
    actions(tmp_path, remove=True)
    assert ((tmp_path / SETTINGS).read_bytes(), (tmp_path / SETTINGS).stat().st_mode & 0o777) == (
        saved,
        0o600,
    )


def test_an_adjusted_hook_and_an_edited_skill_stay(tmp_path):
    actions(tmp_path)
    for name, old, new in ((SETTINGS, "hook stop", "hook stop --budget 30"), (SKILL, "main", "trunk")):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    before = contents(tmp_path)
    assert (actions(tmp_path), contents(tmp_path)) == (["unchanged", "kept"], before)
    assert actions(tmp_path, remove=True) == ["removed", "kept"]


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"hooks": {"Stop": [1]}}']
)
def test_settings_that_cannot_be_read_are_left_alone(tmp_path, text):
    before = contents(write(tmp_path, {SETTINGS: text}))
    with refused("AGENT_SETTINGS_UNREADABLE", SETTINGS):
        actions(tmp_path)
    assert contents(tmp_path) == before


def test_a_linked_skills_folder_stays_a_link(tmp_path):
    write(tmp_path, {SETTINGS: "{}", ".agents/skills/other/SKILL.md": ""})
    (tmp_path / ".claude/skills").symlink_to("../.agents/skills")
    actions(tmp_path)
    assert (tmp_path / ".claude/skills").is_symlink() and (
        tmp_path / ".agents/skills/xcb-gate/SKILL.md"
    ).exists()


def test_the_command_finds_the_project_and_its_environment_and_never_ends_with_2(tmp_path, monkeypatch):
    commit(
        tmp_path, "Start", {"my app/src/a.py": "", ".venv/bin/xcb": '#!/bin/sh\necho "$PWD" "$@"; exit 2\n'}
    )
    (tmp_path / ".venv/bin/xcb").chmod(0o755)
    monkeypatch.setattr(install.sysconfig, "get_path", lambda name: tmp_path / ".venv/bin")
    command = install.hook_command(tmp_path / "my app")
    done = subprocess.run(["sh", "-c", command], cwd=tmp_path / "my app/src", capture_output=True, text=True)
    assert (done.returncode, done.stdout.replace("//", "/")) == (0, f"{tmp_path}/my app hook stop\n")
    assert str(tmp_path) not in command
