// A strip chart of the last few seconds.

export const WINDOW_S = 10;
const MARGIN = { left: 46, right: 12, top: 36, bottom: 22 };
const POINTS_A_BIN = 6;
const theme = getComputedStyle(document.body);
export const colour = (name) => theme.getPropertyValue(`--${name}`);

export const signed = (value, digits) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");

/** Clear a canvas and size it for the screen's pixels. */
export function freshPen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  const pen = canvas.getContext("2d", { willReadFrequently: true }); // quicker with no GPU
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `11px ${theme.fontFamily}`;
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

/** The least of 1, 2 and 5 times a power of ten that is at least `size`. */
function roundUp(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((step) => step * power >= size * 0.9999);
}

/** Runs of [time, value], split where a value is missing or leaps by more than `leap`. */
function unbroken(ticks, values, leap) {
  const runs = [];
  values.forEach((value, i) => {
    if (value === null) return;
    const before = values[i - 1] ?? null;
    if (before === null || Math.abs(value - before) > leap) runs.push([]);
    runs.at(-1).push([ticks[i].time, value]);
  });
  return runs;
}

/** Each few points' highest and lowest, in order. They look the same, and cost far less to draw. */
function extremes(points) {
  const kept = [];
  for (let i = 0; i < points.length; i += POINTS_A_BIN) {
    const bin = points.slice(i, i + POINTS_A_BIN).sort((a, b) => a[1] - b[1]);
    const [top, bottom] = [bin[0], bin.at(-1)];
    kept.push(...(bottom[1] - top[1] < 1 ? [top] : [top, bottom].sort((a, b) => a[0] - b[0])));
  }
  return kept;
}

export class Plot {
  /** `read` gives a tick's value or null. `least` is the smallest range, and `most` the largest. */
  constructor(parent, options) {
    Object.assign(this, { unit: "", digits: 2, most: Infinity, ...options });
    const card = parent.appendChild(document.createElement("div"));
    card.className = "card";
    const heading = card.appendChild(document.createElement("h2"));
    heading.textContent = this.title;
    this.output = heading.appendChild(document.createElement("output"));
    this.canvas = card.appendChild(document.createElement("canvas"));
  }

  draw(ticks, now) {
    const { pen, width, height } = freshPen(this.canvas);
    const values = ticks.map(this.read);
    const last = values.at(-1) ?? null;
    this.output.textContent = last === null ? "–" : signed(last, this.digits) + this.unit;

    const reach = Math.min(roundUp(Math.max(this.least, ...values.map(Math.abs))), this.most);
    const low = this.oneSided && Math.min(...values) >= 0 ? 0 : -reach;
    const high = this.oneSided && low && Math.max(...values) <= 0.02 * reach ? 0 : reach;
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const xOf = (time) => right - ((now - time) / WINDOW_S) * (right - left);
    const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);

    pen.fillStyle = colour("faint");
    pen.strokeStyle = colour("edge");
    pen.lineWidth = 1;
    pen.textAlign = "right";
    for (const level of [low, (low + high) / 2, high]) {
      pen.strokeRect(left, Math.round(yOf(level)) + 0.5, right - left, 0);
      pen.fillText(String(+level.toPrecision(3)).replace("-", "−"), left - 7, yOf(level) + 4);
    }
    pen.fillText("now", right, height - 7);
    pen.textAlign = "left";
    pen.fillText(`−${WINDOW_S} s`, left, height - 7);

    const trace = (series) => {
      const [line, area] = [new Path2D(), new Path2D()];
      for (const run of unbroken(ticks, series, this.wraps ? this.most : Infinity)) {
        const points = extremes(run.map(([time, value]) => [xOf(time), yOf(value)]));
        const path = new Path2D();
        for (const point of points) path.lineTo(...point);
        line.addPath(path);
        path.lineTo(points.at(-1)[0], yOf(0));
        path.lineTo(points[0][0], yOf(0));
        area.addPath(path);
      }
      return { line, area };
    };
    pen.lineJoin = "bevel";
    if (this.guide && ticks.some(this.guide)) {
      pen.strokeStyle = colour("green");
      pen.stroke(trace(ticks.map(this.guide)).line);
    }
    const { line, area } = trace(values);
    pen.fillStyle = pen.strokeStyle = this.colour;
    pen.globalAlpha = 0.12;
    if (!this.wraps) pen.fill(area);
    pen.globalAlpha = 1;
    pen.lineWidth = 1.5;
    pen.stroke(line);
  }
}
