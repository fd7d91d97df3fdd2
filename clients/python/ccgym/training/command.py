"""The rest of `ccgym train`, once the C side has checked the command line."""

import json
import math
import signal
import time
from pathlib import Path

from ccgym.programs import Error, say
from ccgym.training import workers
from ccgym.training.judge import in_words
from ccgym.training.parent import Parent
from ccgym.training.settings import Settings
from ccgym.training.trainer import Trainer


def _train(settings: Settings, parent: Parent) -> int:
    trainer = Trainer(settings, parent)
    folders = [Path(corpus.dir) for corpus in trainer.corpora]
    try:
        with (
            workers.on_ray(folders, settings.width, settings.ray)
            if settings.ray
            else workers.local(folders, settings.width or 1)
        ) as hired:
            trainer.run(hired)
    except KeyboardInterrupt:
        if not trainer.best:
            raise
        say("interrupted, so the best so far is kept")
    assert trainer.best
    if trainer.best.saved:
        say(f"{trainer.output} makes the held-out modules {in_words(trainer.best.saved)}")
    else:
        say(f"no model did better than the compiler, so {trainer.output} changes nothing")
    return int(trainer.best.saved < 0)


def _interrupt_on_request() -> None:
    """A signal to the process group comes again through the parent, and must count once."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def main(settings: str, output: str, model: str, *folders: str) -> int:
    """Paths are not in the JSON, as they need not be UTF-8."""
    fields = json.loads(settings)
    trained, parent = fields.pop("trained"), Parent(fields.pop("parent"))
    _interrupt_on_request()
    try:
        asked = Settings(
            [*folders[:trained]], [*folders[trained:]], output, model=model or None, **fields
        )
        return _train(asked, parent)
    except (Error, OSError) as error:
        say(str(error))
    except KeyboardInterrupt:
        say("interrupted before the first model")
    return 1
