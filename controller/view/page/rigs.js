// Drawings of the rigs. Each takes a fresh pen, the log's header, the tick to show and those before.

import { colour, signed } from "./plot.js";

const STEEL = "#3a475e";
const TOOLBAR = 34;

function line(pen, style, width, ...points) {
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function disc(pen, style, [x, y], radius) {
  pen.fillStyle = style;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function box(pen, style, [x, y], width, height, radius) {
  pen.fillStyle = style;
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, radius);
  pen.fill();
}

function label(pen, text, x, y, align = "center") {
  pen.fillStyle = colour("faint");
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function arrowHead(pen, [x, y], heading) {
  const barb = (turn) => [x - 8 * Math.cos(heading + turn), y - 8 * Math.sin(heading + turn)];
  line(pen, "#b48cff", 3, barb(0.6), [x, y], barb(-0.6));
}

/** The pole, after a fading trail of where it has been. `ends` gives a tick's pivot and tip. */
function pole(pen, ends, tick, trail) {
  const poses = trail.map(ends);
  poses.forEach(([pivot, tip], i) => {
    const fade = (i / poses.length) ** 1.5;
    pen.globalAlpha = 0.7 * fade;
    if (i) line(pen, colour("amber"), 1.5, poses[i - 1][1], tip);
    pen.globalAlpha = 0.16 * fade;
    if (trail[i].shownCount % 4 === 0) line(pen, colour("amber"), 4, pivot, tip);
  });
  pen.globalAlpha = 1;
  const [pivot, tip] = ends(tick);
  line(pen, "#f5a5241f", 15, pivot, tip);
  line(pen, colour("amber"), 8, pivot, tip);
  disc(pen, "#ffd083", tip, 8);
  disc(pen, colour("text"), pivot, 7);
  disc(pen, colour("back"), pivot, 3);
}

const tipOf = ([x, y], angle, length) => [x + length * Math.sin(angle), y - length * Math.cos(angle)];
const actionOf = (tick) => Object.values(tick.applied)[0] ?? 0;

function cartPole({ pen, width, height }, header, tick, trail) {
  const limit = header.rig.axes.x.limit;
  const y = (height - TOOLBAR) / 2 + 4;
  const length = Math.min(y - 30, width / 4);
  const half = Math.min(width / 2 - 70, 2.2 * length);
  const xOf = (position) => width / 2 + (position / limit) * half;

  line(pen, STEEL, 6, [xOf(-limit) - 42, y], [xOf(limit) + 42, y]);
  for (let mark = -6; mark <= 6; mark++) {
    const x = xOf((mark / 6) * limit);
    line(pen, STEEL, 1, [x, y + 30], [x, y + (mark % 3 ? 35 : 39)]);
    if (mark % 3 === 0) label(pen, `${signed((mark / 6) * limit, 2)} m`, x, y + 54);
  }
  for (const side of [-1, 1]) box(pen, "#56657f", [xOf(side * limit) + side * 44, y], 10, 46, 3);
  const goal = xOf(tick.target);
  line(pen, colour("green"), 2, [goal - 4, y + 33], [goal, y + 27], [goal + 4, y + 33]);

  const x = xOf(tick.measured.x);
  const paint = pen.createLinearGradient(0, y - 18, 0, y + 18);
  paint.addColorStop(0, "#63a8ff");
  paint.addColorStop(1, "#2f74d8");
  box(pen, paint, [x, y], 76, 36, 8);
  const action = actionOf(tick);
  if (Math.abs(action) > 0.05) {
    const start = x + Math.sign(action) * 46;
    line(pen, "#b48cff", 3, [start, y - 13], [start + 70 * action, y - 13]);
    arrowHead(pen, [start + 70 * action, y - 13], action > 0 ? 0 : Math.PI);
  }
  const ends = ({ measured }) => [[xOf(measured.x), y], tipOf([xOf(measured.x), y], measured.theta, length)];
  pole(pen, ends, tick, trail);
  return ends(tick);
}

function pendulum({ pen, width, height }, header, tick, trail) {
  const pivot = [width / 2, (height - TOOLBAR) / 2 + 10];
  const length = Math.min(pivot[1] - 44, width / 2 - 50);
  for (let degrees = -170; degrees <= 180; degrees += 10) {
    const at = (radius) => tipOf(pivot, (degrees * Math.PI) / 180, length + radius);
    line(pen, STEEL, 1, at(13), at(degrees % 30 ? 17 : 22));
    if (degrees % 90 === 0) label(pen, `${signed(degrees, 0)}°`, at(42)[0], at(32)[1] + 4);
  }
  disc(pen, "#2f74d8", pivot, 27);
  disc(pen, colour("blue"), pivot, 21);
  const turn = 2.2 * actionOf(tick);
  if (Math.abs(turn) > 0.1) {
    const arc = Array.from({ length: 21 }, (_, i) => tipOf(pivot, (turn * i) / 20, 40));
    line(pen, "#b48cff", 3, ...arc);
    arrowHead(pen, arc.at(-1), turn > 0 ? turn : turn + Math.PI);
  }
  const ends = ({ measured }) => [pivot, tipOf(pivot, measured.theta, length)];
  pole(pen, ends, tick, trail);
  return ends(tick);
}

function furuta({ pen, width, height }, header, tick, trail) {
  const TILT = 0.26; // the view is from a little above, with the arm's zero toward the viewer
  const size = Math.min((height - TOOLBAR) * 0.41, width / 4);
  const project = (right, near, up) => [
    width / 2 + size * right,
    (height - TOOLBAR) * 0.46 + size * (near * Math.sin(TILT) - up * Math.cos(TILT)),
  ];
  const around = (angle, radius, up = 0) => project(radius * Math.sin(angle), radius * Math.cos(angle), up);
  const ring = (reach, radius, up) => Array.from({ length: 61 }, (_, i) => around(reach * (i / 30 - 1), radius, up));
  const ends = ({ measured: { arm, theta } }) => {
    const [along, up] = [Math.sin(theta), Math.cos(theta)];
    const tip = project(Math.sin(arm) + along * Math.cos(arm), Math.cos(arm) - along * Math.sin(arm), up);
    return [around(arm, 1), tip];
  };

  const limit = Math.min(header.rig.axes.arm.limit, Math.PI);
  line(pen, STEEL, 1.5, ...ring(limit, 1, 0));
  for (const end of [-limit, limit]) line(pen, "#56657f", 6, around(end, 1, -0.07), around(end, 1, 0.07));
  disc(pen, colour("green"), around(tick.target, 1.16), 3);
  const behind = Math.cos(tick.measured.arm) < 0;
  if (behind) pole(pen, ends, tick, trail);
  line(pen, "#222c3d", 1, ...ring(Math.PI, 0.62, -1.12));
  pen.fillStyle = "#222c3d";
  pen.fill();
  box(pen, STEEL, project(0, 0, -0.78), 0.16 * size, 0.72 * size, 4);
  box(pen, "#56657f", project(0, 0, -0.34), 0.36 * size, 0.44 * size, 7);
  line(pen, "#aab6c8", 7, project(0, 0, -0.12), project(0, 0, 0));
  line(pen, colour("blue"), 9, around(tick.measured.arm, -0.18), ends(tick)[0]);
  if (!behind) pole(pen, ends, tick, trail);
  return ends(tick);
}

/** Any other plant: a bar for each state, scaled to its recent range. */
function bars({ pen, width, height }, header, tick, trail, ticks) {
  const pitch = Math.min((height - TOOLBAR - 40) / header.states.length, 46);
  const half = width / 2 - 150;
  header.states.forEach((name, i) => {
    const read = (row) => row.estimate[name] ?? row.measured[name] ?? 0;
    const y = (height - TOOLBAR) / 2 + (i - (header.states.length - 1) / 2) * pitch;
    const reach = Math.max(1e-9, ...ticks.map((row) => Math.abs(read(row))));
    const thickness = Math.min(10, pitch / 2);
    line(pen, colour("edge"), thickness, [width / 2 - half, y], [width / 2 + half, y]);
    line(pen, colour("blue"), thickness, [width / 2, y], [width / 2 + (half * read(tick)) / reach, y]);
    label(pen, name, width / 2 - half - 16, y + 4, "right");
    label(pen, signed(read(tick), 3), width / 2 + half + 16, y + 4, "left");
  });
  return null;
}

/** Each drawing returns its pole's pivot and tip, if it has one. */
export function drawingFor(header) {
  const limited = (axis) => header.rig.axes[axis]?.limit;
  const axes = header.angles.includes("theta") ? header.measured.join() : "";
  if (axes === "x,theta" && limited("x")) return cartPole;
  if (axes === "arm,theta" && limited("arm")) return furuta;
  return axes === "theta" ? pendulum : bars;
}
