"""The build backend of PEP 517, through which pip installs a checkout. Cargo does the work."""

from __future__ import annotations

import shutil
import subprocess
import tomllib
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if shutil.which("cargo") is None:
        raise SystemExit("spirkit is built with Rust, and `cargo` is not on the PATH")
    printed = subprocess.check_output(["cargo", "xtask", "wheel", wheel_directory], text=True)
    return Path(printed.strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = tomllib.loads(Path("Cargo.toml").read_text())["workspace"]["package"]["version"]
    name = f"spirkit-{version}"
    info = f"--add-virtual-file={name}/PKG-INFO:Metadata-Version: 2.4\nName: spirkit\nVersion: {version}\n"
    archive = Path(sdist_directory, f"{name}.tar.gz")
    subprocess.check_call(["git", "archive", f"--prefix={name}/", info, f"--output={archive}", "HEAD"])
    return archive.name
