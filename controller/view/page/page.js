// The live page: it listens to the viewer's events, draws them, and sends commands back.

import { Plot, WINDOW_S, colour, freshPen, signed } from "./plot.js";
import { drawingFor } from "./rigs.js";

const TRAIL_S = 0.9;
const PLAYBACK_LAG_S = 0.06; // ticks come in batches, and are played back evenly
const FRAME_MS = 20;
const LONGEST_REST_MS = 300;
const PLOT_EVERY_MS = 100;
const SILENT_MS = 3000;
const REFUSAL_MS = 6000;
const COLUMNS = 4;
const NUDGE = 0.5;
const KNOCK = 5;
const DEGREES = 180 / Math.PI;
const TITLES = {
  x: ["Cart position", " m"],
  x_dot: ["Cart speed", " m/s"],
  arm: ["Arm angle", " rad"],
  arm_dot: ["Arm speed", " rad/s"],
  theta: ["Pole angle", " rad"],
  theta_dot: ["Pole speed", " rad/s"],
};

const $ = (selector) => document.querySelector(selector);
let header, status, drawRig, poleEnds;
let [ticks, plots] = [[], []];
let refusal = { text: "", until: 0 };
let [playhead, shownCount, heardAt, askedAt, framedAt, plottedAt] = [0, 0, 0, 0, 0, 0];
let [fresh, ended] = [false, false];

function setUp(received) {
  header = received;
  drawRig = drawingFor(header);
  document.title = `${header.rig.name} · swingup`;
  $("#rig").textContent = header.rig.name;
  $("#plots").replaceChildren($("#journal"));
  $("#journal ol").replaceChildren();
  ticks = [];

  const known = !!poleAxis();
  const states = header.states.map((name, index) => {
    const [title, unit] = (known && TITLES[name]) || [name, ""];
    const value = (tick) => tick.estimate[name] ?? tick.measured[name] ?? null;
    const plot = { title, unit, read: value, least: 0.05, colour: colour(name.startsWith("theta") ? "amber" : "blue") };
    if (header.angles.includes(name)) {
      const read = (tick) => (value(tick) === null ? null : DEGREES * Math.atan2(Math.sin(value(tick)), Math.cos(value(tick))));
      return { ...plot, read, unit: "°", digits: 1, least: 1, most: 180, wraps: true };
    }
    const limit = header.rig.axes[name]?.limit;
    return limit ? { ...plot, digits: 3, least: limit, most: limit, guide: index ? null : (tick) => tick.target } : plot;
  });
  const actions = header.actions.map((name) => ({
    title: name === "action" ? "Applied action" : name,
    read: (tick) => tick.applied[name],
    least: 0.2,
    most: 1,
    colour: "#b48cff",
  }));
  const value = { title: "Value V", read: (tick) => tick.value, least: 0.1, oneSided: true, colour: colour("green") };
  const timing = { title: "Time to answer", unit: " µs", digits: 0, read: (tick) => tick.latency_s * 1e6, least: 50, oneSided: true, colour: "#5ed3e8" };
  plots = [...states, ...actions, value, timing].map((options) => new Plot($("#plots"), options));
  $("#journal").style.setProperty("--span", COLUMNS - (plots.length % COLUMNS));
}

const poleAxis = () => header.angles.find((name) => header.measured.includes(name));

function addTicks(arrived) {
  for (const tick of arrived) {
    if (tick.time < ticks.at(-1)?.time) ticks = []; // the board has rebooted
    tick.shownCount = shownCount++;
    ticks.push(tick);
  }
  const oldest = ticks.at(-1)?.time - WINDOW_S;
  ticks = ticks.filter((tick) => tick.time >= oldest);
  fresh = true;
}

function addNotice({ time, name, message }) {
  const item = document.createElement("li");
  item.appendChild(document.createElement("time")).textContent = `${time.toFixed(1)} s`;
  item.append(message);
  item.title = message;
  item.classList.toggle("fault", name === "fault");
  $("#journal ol").prepend(item);
  $("#journal ol").children[50]?.remove();
}

function stateLabel() {
  if (ended) return ["ended", ""];
  if (status.state === "preparing") return ["homing", "busy"];
  if (status.state === "reconnecting") return ["reconnecting", "bad"];
  if (performance.now() - heardAt > SILENT_MS) return ["not answering", "bad"];
  if (status.state === "faulted") return ["faulted", "bad"];
  if (status.state === "connected") return ["stopped", ""];
  if (poleAxis()) return status.balanced ? ["balancing", "good"] : ["swinging up", "busy"];
  return status.balanced ? ["at the goal", "good"] : ["heading for the goal", "busy"];
}

function showStatus() {
  if (!status) return;
  [$("#state").textContent, $("#state").dataset.tone] = stateLabel();
  const policy = status.policy.split("/").at(-1);
  const priority = status.realtime ? "real-time priority" : "ordinary priority";
  $("#link").textContent = `${policy}  ·  ${+(1 / header.rig.tick_s).toFixed(1)} Hz  ·  ${priority}`;
  $("#link").title = `${status.address}\n${status.log}`;
  $("#swing-up").textContent = status.swing_up_s === null ? "–" : `${status.swing_up_s.toFixed(2)} s`;
  $("#wobble").textContent = status.wobble_deg === null ? "–" : `${status.wobble_deg.toFixed(2)}°`;
  $("#p99").textContent = `${Math.round(status.timing.p99_us)} µs`;
  $("#missed").textContent = status.timing.missed.toLocaleString("en");
  $("#arm").disabled = ended || !["connected", "faulted"].includes(status.state);

  $("#fault").hidden = !status.fault;
  $("#fault strong").textContent = `Fault: ${status.fault?.name.replaceAll("_", " ")}`;
  $("#fault span").textContent = status.fault?.message;
  const warnings = [...status.warnings, performance.now() < refusal.until ? refusal.text : ""];
  $("#warning").textContent = warnings.join(" ").trim();
  $("#warning").hidden = !$("#warning").textContent;

  $("#pushes").hidden = ended || !status.can_push;
  $("#knock").hidden = !poleAxis();
  $("#stage").classList.toggle("pushable", status.can_push && !!poleEnds);
  $("#aim").hidden = ended || !status.target_reach;
  if (!$("#target").matches(":active")) {
    const reach = status.target_reach;
    Object.assign($("#target"), { min: -reach, max: reach, step: reach / 15, value: status.target });
  }
  $("#aim output").textContent = signed(+$("#target").value, 2) + (TITLES[header.states[0]]?.[1] ?? "");
}

function askForFrame() {
  askedAt = performance.now();
  requestAnimationFrame(frame);
}

function frame(now) {
  // A slow computer rests between frames, so that Stop is heard at once.
  const lateMs = now - askedAt - FRAME_MS;
  setTimeout(askForFrame, Math.min(Math.max(2 * lateMs, 0), LONGEST_REST_MS));
  const elapsed = (now - framedAt) / 1000;
  framedAt = now;
  if (!ticks.length) return;
  const newest = ticks.at(-1).time;
  const error = newest - PLAYBACK_LAG_S - playhead;
  playhead = Math.min(playhead + (Math.abs(error) > 0.3 ? error : elapsed + 0.05 * error), newest);
  const sound = (tick) => !Object.values(tick.measured).includes(null);
  const trail = ticks.filter((tick) => tick.time <= playhead && tick.time > playhead - TRAIL_S && sound(tick));
  if (trail.length) poleEnds = drawRig(freshPen($("#drawing")), header, trail.at(-1), trail, ticks);
  if (fresh && now - plottedAt > PLOT_EVERY_MS) {
    [fresh, plottedAt] = [false, now];
    for (const plot of plots) plot.draw(ticks, newest);
  }
}

async function send(command, body = {}) {
  try {
    const reply = await fetch(command, { method: "POST", body: JSON.stringify(body) });
    if (reply.ok) status = await reply.json();
    else refusal = { text: await reply.text(), until: performance.now() + REFUSAL_MS };
  } catch {
    refusal = { text: "The daemon can't be reached.", until: performance.now() + REFUSAL_MS };
  }
  showStatus();
}

/** Toward the screen's right if `speed` is positive, whether the pole stands or hangs. */
function push(speed) {
  const hanging = poleEnds && poleEnds[1][1] > poleEnds[0][1];
  send("push", { axis: poleAxis() ?? header.measured[0], speed: hanging ? -speed : speed });
}

$("#stop").onclick = () => send("stop");
$("#arm").onclick = () => send("arm");
$("#push-left").onclick = () => push(-NUDGE);
$("#push-right").onclick = () => push(NUDGE);
$("#knock").onclick = () => push(KNOCK);
$("#target").oninput = ({ target }) => {
  status.target = +target.value;
  showStatus();
};
$("#target").onchange = ({ target }) => send("target", { position: Math.max(+target.min, Math.min(+target.max, +(+target.value).toFixed(6))) });
$("#drawing").onclick = ({ offsetX }) => status?.can_push && poleEnds && push(offsetX < poleEnds[1][0] ? NUDGE : -NUDGE);
addEventListener("keydown", ({ key }) => key === "Escape" && send("stop"));
addEventListener("resize", () => (fresh = true));

const events = new EventSource("events");
const on = (kind, handle) => events.addEventListener(kind, ({ data }) => handle(JSON.parse(data)));
on("rig", setUp);
on("ticks", addTicks);
on("notice", addNotice);
on("status", (received) => {
  [status, heardAt, ended] = [received, performance.now(), false];
  showStatus();
});
events.onerror = () => (ended = true);
setInterval(showStatus, 500);
askForFrame();
