"""The widget that shows a lab's picture, and answers the page. It knows nothing about learning."""

import io
import math
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import anywidget
import traitlets
from PIL import Image

Event = dict[str, Any]
MAX_WAIT = 40  # milliseconds; a tick that has waited longer for the kernel is skipped


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


class Screen(anywidget.AnyWidget):
    """Passes each event of the page to `receive`. `link.js` says how the page paces them."""

    _esm = _read("link.js") + _read("screen.js")
    _css = _read("screen.css")

    frame = traitlets.Bytes().tag(sync=True)  # a JPEG
    alt = traitlets.Unicode().tag(sync=True)
    caption = traitlets.Unicode().tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    aspect = traitlets.Float().tag(sync=True)
    pointer = traitlets.List(traitlets.Unicode()).tag(sync=True)  # "click", "drag", both or none
    hotkeys = traitlets.List(traitlets.Unicode()).tag(sync=True)
    controls = traitlets.Dict().tag(sync=True)  # each label's widget id
    interval = traitlets.Float().tag(sync=True)  # milliseconds between ticks; 0 for none
    answer = traitlets.Dict().tag(sync=True)  # the latest event's number, and what it cost

    def __init__(self, receive: Callable[[Event], None], **traits: Any) -> None:
        super().__init__(**traits)
        self.receive = receive
        self.draft = False
        self._last_sent = self._free_at = -math.inf  # on the page's clock, in milliseconds
        self.on_msg(lambda _, event, buffers: self.answer_event(event))

    def show(self, image: Image.Image) -> None:
        """Send a picture. JPEG encodes several times faster than PNG."""
        file = io.BytesIO()
        if self.draft:  # a moving picture on a slow link
            image.reduce(2).save(file, "jpeg", quality=60, optimize=True)
        else:
            image.save(file, "jpeg", quality=88, subsampling=0)
        self.frame = file.getvalue()

    def answer_event(self, event: Event) -> None:
        """Have the event handled, and send all that changed in one message."""
        if event["sent"] < self._last_sent:  # the page was reloaded, and its clock with it
            self._free_at = -math.inf
        self._last_sent = event["sent"]
        wait = max(self._free_at - event["sent"], 0)
        skipped = event["kind"] == "tick" and wait > MAX_WAIT

        start = perf_counter()
        with self.hold_sync():
            self.draft = event["draft"]
            if not skipped:
                self.receive(event)
            self.draft = False
            work = 1000 * (perf_counter() - start)
            self._free_at = event["sent"] + wait + work
            self.answer = {"number": event["number"], "work": work, "skipped": skipped}

    def resend(self, image: Image.Image) -> None:
        """Send again whatever an answer can change."""
        self.send_state(["caption", "error", "interval"])
        if not self.error:  # or else the image may be half drawn
            self.frame = b""  # so that the same picture counts as a change
            self.show(image)
