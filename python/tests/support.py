"""Running the installed command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
COMMAND = str(BIN / "rocprof-sqlite")


def run(*arguments, status=0, **options):
    command = [COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    if status == 2:
        assert done.stdout == b"" and done.stderr.count(b"\n") == 1
        return done.stderr.decode()
    assert done.stderr == b""
    return done.stdout.decode()


def rows(sql, *arguments):
    return json.loads(run("query", sql, *arguments, "--format", "json"))


def paste(script, **options):
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    command = ["bash", "-e", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def real_data():
    if "ROCPROF_TEST_DATA" not in os.environ:
        pytest.skip("ROCPROF_TEST_DATA is not set")
    return Path(os.environ["ROCPROF_TEST_DATA"])


def assert_one_screen(screen):
    assert len(screen.splitlines()) <= 45
    assert max(map(len, screen.splitlines())) <= 100
    assert " ..." not in screen
