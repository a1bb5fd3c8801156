"""Progress on standard error: a bar on a terminal or in a notebook, an occasional line in a log."""

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0  # A stage that ends sooner shows nothing.
LOG_SECONDS = 30.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Progress:
    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.started = self.logged = time.monotonic()
        self.bar: Any = None
        self.live = sys.stderr.isatty() or "ipykernel" in sys.modules

    def show(self, done: float, total: float, note: str) -> None:
        now = time.monotonic()
        if self.live and now - self.started >= QUIET_SECONDS:
            from tqdm import tqdm

            if self.bar is None:
                layout = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}"
                # A notebook paints standard error red.
                file = sys.stdout if "ipykernel" in sys.modules else sys.stderr
                self.bar = tqdm(desc=self.stage, total=1, bar_format=layout, leave=False, file=file)
            self.bar.n = min(1, max(0, done / total)) if total else 0
            self.bar.set_postfix_str(note, refresh=False)
            if now - self.logged >= 0.1:
                self.logged = now
                self.bar.refresh()
        elif now - self.logged >= LOG_SECONDS:
            self.logged = now
            say(f"{self.stage}: {note} ({now - self.started:.0f} s)")

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
