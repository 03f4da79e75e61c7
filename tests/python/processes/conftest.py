import os
import shlex
import subprocess
import sys
import textwrap

import pytest

PRELUDE = "import gc, os, signal, sys, threading, time\nimport numpy as np\nimport salvo\n"


@pytest.fixture
def run(tmp_path):
    """Runs a script in a new interpreter, or in several if there is a launcher."""

    def run(script, *arguments, status=0, flags=(), prelude=PRELUDE, **environment):
        path = tmp_path / "script.py"
        path.write_text(prelude + textwrap.dedent(script))
        launcher = shlex.split(os.environ.get("MPI_LAUNCHER", ""))
        done = subprocess.run(
            ["timeout", "120", *launcher, sys.executable, *flags, path, *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert status != 0 or not done.stderr, done.stderr
        return done

    return run
