import os
import signal

import pytest
from hypothesis import settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["python", pytest.param("cpu", marks=pytest.mark.slow)])
def either_backend(request):
    """For a test of a few steps, whose kernels take far longer to compile than to run."""
    from swarmsim import using_backend

    with using_backend(request.param):
        yield


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process, and returns its status, output and errors."""
    from swarmsim.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a short run on Drive-v0. Tests must not change it."""
    import swarmsim

    folder = tmp_path_factory.mktemp("trained") / "run"
    quick = {"training.validation": {"every": 40_000, "episodes": 20}}
    swarmsim.train("Drive-v0", folder, steps=170_000, overrides=quick)
    return folder
