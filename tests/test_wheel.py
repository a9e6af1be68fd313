"""`make check-install` installs the wheel. This only looks inside it."""

import zipfile

from hatchling.build import build_wheel

from tests.support.processes import ROOT


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert shipped == {
        file.relative_to(package.parent).as_posix()
        for package in [ROOT / "vaxlabel", *ROOT.glob("*/vaxlabel_*")]
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    }
    assert any(name.endswith(".safetensors") for name in shipped)
