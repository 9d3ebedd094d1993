// The page's end of the line to the kernel. Each event has a number, and gets an answer.
//
// Waiting for each answer would cost a round trip a frame. So the link keeps as many events on
// their way as the network holds, and no more, which leaves no queue in front of the kernel.
// Ticks, drags and sliders are streams: only a stream's latest event waits to be sent.

const FAR = 40; // ms of round trip from which the link saves bandwidth
const BYTES_PER_MS = 850; // leaves room under 1 MB/s for the messages around each frame
const MOVING = 250; // ms between events, below which the picture counts as moving
const PATIENCE = 1000; // ms of silence after which a message may have been lost
const SILENT = 4000; // ms of silence after which the reader is told

class Link {
  constructor(model, onStatus) {
    this.model = model;
    this.onStatus = onStatus;
    this.status = "live"; // or "silent", or "gone"
    this.views = 0;
    this.waiting = new Map(); // the latest unsent event of each stream
    this.pending = new Map(); // sent and not yet answered, by number
    this.streams = new Map(); // each stream's latest sending time, and the kernel's work for it
    this.number = Date.now(); // a reloaded page must not reuse a number
    this.latency = 0; // the round trip, without the kernel's work
    this.patience = PATIENCE;
    this.lastReport = this.lastSent = this.lastHeard = -Infinity;
    this.draftBytes = 0;
    this.draftShown = false;
  }

  report(event, stream) {
    const moving = performance.now() - this.lastReport < MOVING;
    this.lastReport = performance.now();
    this.patience = PATIENCE;
    if (stream) {
      this.waiting.set(stream, { ...event, moving });
    } else {
      this.flush();
      this.send(event);
    }
    this.pump();
  }

  flush() {
    for (const [name, event] of this.waiting) this.send(event, name);
  }

  unanswered(stream) {
    const sent = [...this.pending.values()].filter((event) => event.stream === stream);
    return sent.length + this.waiting.has(stream);
  }

  send({ moving = false, ...event }, stream) {
    const sent = performance.now();
    const draft = moving && this.latency > FAR;
    const alone = this.pending.size === 0;
    if (alone) this.lastHeard = sent;
    this.lastSent = sent;
    this.draftShown ||= draft;
    this.waiting.delete(stream);
    this.pending.set(++this.number, { stream, sent, alone, draft });
    try {
      this.model.send({ ...event, number: this.number, sent, draft });
    } catch {
      this.setStatus("gone");
    }
  }

  // The kernel has answered an event, after `work` ms. It answers in order.
  hear({ number, work, skipped }) {
    const event = this.pending.get(number);
    if (!event) return;
    const now = performance.now();
    const latency = now - event.sent - work;
    // Only an event that travelled alone cannot have waited behind another.
    this.latency = event.alone ? Math.min(latency, PATIENCE) : Math.min(latency, this.latency);
    if (event.draft && !skipped) this.draftBytes = this.model.get("frame").byteLength;
    if (event.stream && !skipped) {
      const stream = this.stream(event.stream);
      stream.work = stream.work === undefined ? work : (stream.work + work) / 2;
    }
    const answered = [...this.pending.keys()].filter((other) => other <= number);
    for (const other of answered) this.pending.delete(other);
    if (answered.length > 1) this.send({ kind: "refresh" }); // an earlier message was lost
    this.lastHeard = now;
    this.patience = PATIENCE;
    this.setStatus("live");
    this.pump();
  }

  stream(name) {
    if (!this.streams.has(name)) this.streams.set(name, { sent: -Infinity, work: undefined });
    return this.streams.get(name);
  }

  // Send what is due, and come back when the next thing is.
  pump() {
    clearTimeout(this.timer);
    if (this.status === "gone") return;
    const interval = this.model.get("interval");
    const ticking = interval > 0 && this.views > 0 && !document.hidden;
    const tick = { kind: "tick", moving: interval < MOVING };
    const times = [...this.waiting].map(([name, event]) => this.offer(event, name, 0));
    if (ticking) times.push(this.offer(tick, "tick", interval));
    if (!this.pending.size && !ticking) times.push(this.sharpen());
    if (this.pending.size) times.push(this.watch());
    const next = Math.min(...times);
    if (next < Infinity) this.timer = setTimeout(() => this.pump(), next - performance.now());
  }

  // Send a stream's event if there is room for it. Returns the time at which to try again.
  offer(event, name, interval) {
    const stream = this.stream(name);
    const transfer = this.latency > FAR ? this.draftBytes / BYTES_PER_MS : 0;
    const gap = Math.max(interval, stream.work ?? 0, transfer, 16);
    // The cost of a control's first move is unknown, so its second move waits for the answer.
    const unknown = stream.work === undefined && name !== "tick";
    const room = unknown ? 1 : 1 + Math.ceil(this.latency / gap);
    const taken = name === "tick" ? this.pending.size : this.unanswered(name) - 1;
    if (taken >= room) return Infinity;
    const now = performance.now();
    if (now < stream.sent + gap) return stream.sent + gap;
    stream.sent = Math.max(stream.sent + gap, now - gap / 4); // a late timer loses no time
    this.send(event, name);
    return stream.sent + gap;
  }

  // After a long silence, ask for everything again; each time, wait twice as long.
  watch() {
    const now = performance.now();
    if (now >= this.lastSent + this.patience) {
      this.patience *= 2;
      this.send({ kind: "refresh" });
    }
    const silentAt = this.lastHeard + SILENT;
    if (now >= silentAt && this.status === "live") this.setStatus("silent");
    return Math.min(this.lastSent + this.patience, now < silentAt ? silentAt : Infinity);
  }

  // Once things are still, replace a draft with a sharp picture.
  sharpen() {
    if (!this.draftShown) return Infinity;
    if (performance.now() < this.lastSent + MOVING) return this.lastSent + MOVING;
    this.draftShown = false;
    this.send({ kind: "refresh" });
    return Infinity;
  }

  setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.onStatus();
  }
}
