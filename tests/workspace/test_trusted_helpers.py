import pytest

from pytest_xcb.workspace import helpers
from pytest_xcb.workspace.helpers import SERVICE_PATH, check_helpers, find_helper

NAME = "made-up-helper"


def install(folder):
    folder.mkdir(parents=True, mode=0o755)
    (folder / NAME).write_text(f"#!/bin/sh\ntouch {folder}/started\n")
    (folder / NAME).chmod(0o755)
    return folder / NAME


@pytest.mark.parametrize("path", [SERVICE_PATH, "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", ""])
def test_a_service_finds_a_helper_in_a_usual_install_folder(tmp_path, path):
    helper = install(tmp_path / ".local/bin")
    assert find_helper(NAME, {"PATH": path, "HOME": str(tmp_path)}) == helper


def test_a_path_that_the_user_chose_is_not_extended(tmp_path):
    install(tmp_path / ".local/bin")
    assert find_helper(NAME, {"PATH": f"{tmp_path}/own:/usr/bin", "HOME": str(tmp_path)}) is None


def test_a_project_cannot_supply_a_helper(tmp_path, monkeypatch):
    workspace = tmp_path / "workspace"
    planted, real = install(workspace / "bin"), install(tmp_path / "real")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / NAME).symlink_to(planted)
    monkeypatch.chdir(workspace)
    path = f"bin:{planted.parent}:{tmp_path}/links:{real.parent}"
    assert find_helper(NAME, {"PATH": path}, workspace) == real


@pytest.mark.parametrize("part", [NAME, "."])
def test_a_helper_that_anyone_can_replace_is_passed_over(tmp_path, part):
    helper = install(tmp_path / "bin")
    (helper.parent / part).chmod(0o777)
    assert find_helper(NAME, {"PATH": str(helper.parent)}) is None


def test_the_check_tells_the_environments_apart_and_starts_nothing(tmp_path, monkeypatch):
    helper = install(tmp_path / "bin")
    monkeypatch.setattr(helpers, "HELPERS", (NAME,))
    monkeypatch.setenv("PATH", str(helper.parent))
    monkeypatch.setenv("HOME", str(tmp_path))
    found = {check.environment: check.path for check in check_helpers()}
    assert found == {"terminal": str(helper), "service": None}
    assert not (helper.parent / "started").exists()
