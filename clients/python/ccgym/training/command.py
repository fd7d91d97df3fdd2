"""The rest of `ccgym train`, once the C side has checked the command line."""

import json
import signal
from pathlib import Path

from ccgym.programs import Error, say
from ccgym.training import workers
from ccgym.training.judge import in_words
from ccgym.training.trainer import Settings, Trainer


def _train(settings: Settings) -> int:
    trainer = Trainer(settings)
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


def main(settings: str, output: str, *folders: str) -> int:
    """Paths are not in the JSON, as they need not be UTF-8."""
    fields = json.loads(settings)
    trained = fields.pop("trained")
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        return _train(Settings([*folders[:trained]], [*folders[trained:]], output, **fields))
    except (Error, OSError) as error:
        say(str(error))
    except KeyboardInterrupt:
        say("interrupted before the first model")
    return 1
