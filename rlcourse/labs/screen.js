// Shows a lab's picture and caption, and reports its controls, pointer and keys to the kernel.

const RERUN = "Choose Run → Run All Above Selected Cell, then run this lab's cell again.";
const NOTICES = {
  live: "",
  silent: "The kernel has not answered yet. It is busy, or it has stopped. If no cell is " +
    "running and nothing changes, reconnect and run the cells down to this lab again.",
  gone: `This lab's kernel was restarted or shut down, so its controls do nothing. ${RERUN}`,
};
const WOBBLE = 4; // pixels that the pointer may move during a click
const PAGE_MARGIN = 170; // pixels of the window that menus and toolbars take
const LOWEST_PICTURE = 240; // pixels

// ipywidgets would send one change for each round trip, and none after a lost message.
// So a control's changes go through the link, in order with the lab's other events.
function reportControl(control, label, link) {
  const trait = control.has("index") ? "index" : "value";
  const stream = `control ${label}`;
  const setState = control.set_state.bind(control);
  let known = control.get(trait);
  let fromKernel = false;

  control.send = () => link.report({ kind: "press", label });
  control.save_changes = () => {
    if (fromKernel || control.get(trait) === known) return;
    known = control.get(trait);
    link.report({ kind: "set", label, trait, value: known }, stream);
  };
  control.set_state = (state) => {
    if (link.unanswered(stream) > 1) delete state[trait]; // the reader has moved it on since
    fromKernel = true;
    setState(state);
    fromKernel = false;
    known = control.get(trait);
  };
}

function reportPointer(stage, kinds, link) {
  const clicks = kinds.includes("click");
  const drags = kinds.includes("drag");
  let press = null;

  function place({ clientX, clientY }) {
    const box = stage.getBoundingClientRect();
    return { x: (clientX - box.left) / box.width, y: (box.bottom - clientY) / box.height };
  }

  function drag(event) {
    press.dragged = true;
    const origin = { ...place(press.event), time: press.event.timeStamp };
    link.report({ kind: "drag", origin, ...place(event) }, "drag");
  }

  stage.onpointerdown = (event) => {
    if (event.button) return;
    press = { event, dragged: false };
    stage.setPointerCapture(event.pointerId);
    if (drags && !clicks) drag(event);
  };
  stage.onpointermove = (event) => {
    if (!press || !drags) return;
    const { clientX, clientY } = press.event;
    const distance = Math.hypot(event.clientX - clientX, event.clientY - clientY);
    if (press.dragged || distance > WOBBLE) drag(event);
  };
  stage.onpointerup = () => {
    if (press && clicks && !press.dragged) link.report({ kind: "click", ...place(press.event) });
    link.flush(); // the next drag must not replace the end of this one
  };
  stage.onlostpointercapture = () => { press = null; };
}

// Plain keys belong to the lab. Escape, Shift+Enter and the likes of Ctrl+S stay the notebook's.
function reportKeys(lab, stage, hotkeys, link) {
  lab.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || key === "Escape" || (key === "Enter" && event.shiftKey)) return;
    event.stopPropagation();
    const arrowOnButton = target.matches("button") && key.startsWith("Arrow");
    if (!hotkeys.includes(key) || !(target === stage || arrowOnButton)) return;
    event.preventDefault();
    link.report({ kind: "key", key }, event.repeat && `key ${key}`);
  });
  if (!hotkeys.length) return;
  stage.tabIndex = 0;
  lab.addEventListener("click", (event) => {
    const byPointer = event.detail > 0;
    if (byPointer && event.target.closest("button")) stage.focus({ preventScroll: true });
  });
}

// An object URL loads later, and on a busy computer the next frame would replace it unseen.
function dataUrl({ buffer, byteOffset, byteLength }) {
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  let text = "";
  for (let i = 0; i < byteLength; i += 8192) {
    text += String.fromCharCode.apply(null, bytes.subarray(i, i + 8192));
  }
  return `data:image/jpeg;base64,${btoa(text)}`;
}

// A low window gets a smaller picture, so that controls, picture and caption are in view together.
function fitWindow(lab, stage, aspect) {
  if (window !== window.top) return; // Colab and VS Code size their frames to the lab
  const rest = lab.offsetHeight - stage.offsetHeight;
  const height = Math.max(window.innerHeight - PAGE_MARGIN - rest, LOWEST_PICTURE);
  stage.style.maxWidth = `${height * aspect}px`;
}

export default () => {
  const changes = new EventTarget();
  let link;

  function initialize({ model }) {
    link = new Link(model, () => changes.dispatchEvent(new Event("status")));
    const manager = model.widget_manager;
    const adopted = new Set();

    async function adoptControls() {
      for (const [label, id] of Object.entries(model.get("controls"))) {
        if (adopted.has(id)) continue;
        adopted.add(id);
        reportControl(await manager.get_model(id), label, link);
      }
    }

    model.on("change:controls", adoptControls);
    model.on("change:answer", () => link.hear(model.get("answer")));
    model.on("change:interval", () => link.pump());
    model.on("comm_live_update", () => link.setStatus("gone"));
    document.addEventListener("visibilitychange", () => link.pump());
    adoptControls();
  }

  function render({ model, el }) {
    el.innerHTML = `<div class="rl-stage"><img draggable="false"></div>
      <div class="rl-caption" role="status"></div>
      <div class="rl-error" role="alert"></div>`;
    const [stage, caption, error] = el.children;
    const image = stage.firstChild;
    const listening = new AbortController();
    let lab = null;

    function showFrame() {
      image.src = dataUrl(model.get("frame"));
    }

    function showText() {
      // A screen reader should not have to announce every frame of an animation.
      caption.setAttribute("aria-live", model.get("interval") > 0 ? "off" : "polite");
      caption.textContent = model.get("caption");
      error.textContent = NOTICES[link.status] || model.get("error");
      el.classList.toggle("rl-outdated", error.textContent !== "");
      for (const row of lab?.querySelectorAll(".rl-row") ?? []) row.inert = link.status === "gone";
    }

    function fit() {
      if (lab) fitWindow(lab, stage, model.get("aspect"));
    }

    // This first runs when the screen has its place in the page, among the controls.
    const sizes = new ResizeObserver(() => {
      if (!lab && el.closest(".rl-lab")) {
        lab = el.closest(".rl-lab");
        reportKeys(lab, stage, model.get("hotkeys"), link);
      }
      requestAnimationFrame(() => {
        // The caption grows to its longest text and stays so, or the page below would jump about.
        if (caption.offsetHeight) caption.style.minHeight = `${caption.offsetHeight}px`;
        fit();
      });
    });

    image.alt = model.get("alt");
    stage.style.aspectRatio = model.get("aspect");
    stage.dataset.pointer = model.get("pointer").join(" ");
    if (model.get("pointer").length) reportPointer(stage, model.get("pointer"), link);
    model.on("change:frame", showFrame);
    for (const name of ["caption", "error", "interval"]) model.on(`change:${name}`, showText);
    changes.addEventListener("status", showText, listening);
    window.addEventListener("resize", fit, listening);
    sizes.observe(caption);
    showFrame();
    showText();
    link.views += 1;
    link.pump();
    return () => {
      link.views -= 1;
      listening.abort();
      sizes.disconnect();
    };
  }

  return { initialize, render };
};
