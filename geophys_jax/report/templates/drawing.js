// Drawing a frame, a curve and the paths on canvases. Nothing here keeps state but caches.
"use strict";

const MARGIN = { left: 44, right: 10, top: 8, bottom: 18 };

function ink(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

// The index of the last of the rising `values` that is at most `x`, or else 0.
function latest(values, x) {
  let low = 0, high = values.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= x) low = middle; else high = middle - 1;
  }
  return low;
}

function extent(values) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function short(value) {
  if (value === null) return "–";
  return value && Math.abs(value) < 1e-3 ? value.toExponential(0) : String(Number(value.toPrecision(3)));
}

function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((k) => k * power >= rough) * power, found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(Number((n * step).toPrecision(9)));
  return found;
}

// Clears a canvas, and returns a context that works in CSS pixels.
function fresh(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.lineJoin = "round";
  return [pen, width, height];
}

// A null among the points is a gap.
function stroke(pen, points, colour, width, dashes = []) {
  pen.beginPath();
  points.forEach((point, i) => point && (points[i - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

function dot(pen, [x, y], colour, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

function heatLayer(video, frame) {
  const levels = atob(video.heat[video.frames.heat[frame]]);
  const pixels = new ImageData(video.grid, video.grid), layer = document.createElement("canvas");
  for (let i = 0; i < levels.length; i++) {
    const glow = levels.charCodeAt(i) / 255;
    pixels.data.set([255, 255 * glow ** 2, 0, 204 * glow ** 1.5], 4 * i);
  }
  layer.width = layer.height = video.grid;
  layer.getContext("2d").putImageData(pixels, 0, 0);
  return layer;
}

// `ring` is "sure", "doubt" or empty.
function drawFrame(canvas, video, frame, { heat, ring, side }) {
  const picture = video.pictures[frame], scale = side / Math.max(picture.width, picture.height);
  const width = (canvas.width = Math.ceil(picture.width * scale));
  const height = (canvas.height = Math.ceil(picture.height * scale));
  const pen = canvas.getContext("2d");
  pen.drawImage(picture, 0, 0, width, height);
  if (!heat) return;
  const [left, top, wide, high] = video.box.map((share, i) => share * (i % 2 ? height : width));
  pen.drawImage(heatLayer(video, frame), left, top, wide, high);
  const [x, y, radius] = video.frames.ring[frame];
  if (!ring || radius === null) return;
  const reach = Math.max(radius, 0.04) + 0.02;
  pen.ellipse(left + x * wide, top + y * high, reach * wide, reach * high, 0, 0, 2 * Math.PI);
  pen.setLineDash(ring === "sure" ? [] : [4, 9]);
  for (const [strokeStyle, lineWidth] of [["#0009", 7], ["#fff", 4]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}

// `chart` has the curve's `name`, its `top` and any `threshold`. `view` is the span of the axis.
function drawCurve(canvas, chart, videos, view, now, unit) {
  const [pen, width, height] = fresh(canvas), { left, top } = MARGIN;
  const right = width - MARGIN.right, bottom = height - MARGIN.bottom;
  const across = (x) => left + ((x - view[0]) / (view[1] - view[0])) * (right - left);
  const up = (y) => bottom - (y / chart.top) * (bottom - top);
  const rule = ink("--rule"), faint = ink("--faint");
  Object.assign(pen, { fillStyle: faint, textAlign: "right" });
  for (const y of ticks(0, chart.top, height / 32)) {
    stroke(pen, [[left, up(y)], [right, up(y)]], rule, 1);
    pen.fillText(short(y), left - 5, up(y) + 4);
  }
  pen.textAlign = "center";
  for (const x of ticks(...view, Math.max(width / 80, 2))) {
    if (unit === "s" || Number.isInteger(x)) {
      pen.fillText(unit === "s" ? `${x} s` : x, Math.min(across(x), width - 16), height - 4);
    }
  }
  pen.beginPath();
  pen.rect(left - 4, 0, right - left + 8, height);
  pen.clip();
  if (chart.threshold !== null) {
    stroke(pen, [[left, up(chart.threshold)], [right, up(chart.threshold)]], faint, 1, [4, 4]);
  }
  stroke(pen, [[across(now), 0], [across(now), bottom]], ink("--ink"), 1);
  for (const video of videos) {
    const points = video.curves[chart.name].map((y, i) => (y === null ? null : [across(video.x[i]), up(y)]));
    stroke(pen, points, video.colour, 1.7);
    if (points[video.point]) dot(pen, points[video.point], video.colour, 3.5);
  }
}

// Returns each video's points on the canvas.
function drawPaths(canvas, videos) {
  const [pen, width, height] = fresh(canvas);
  const [xs, ys] = [0, 1].map((axis) => extent(videos.flatMap((video) => video.path[axis])));
  const scale = (width - 28) / (Math.max(xs[1] - xs[0], ys[1] - ys[0]) || 1);
  return videos.map((video) => {
    const points = video.path[0].map((x, i) => [
      width / 2 + (x - (xs[0] + xs[1]) / 2) * scale,
      height / 2 - (video.path[1][i] - (ys[0] + ys[1]) / 2) * scale,
    ]);
    stroke(pen, points, `${video.colour}55`, 1.2);
    stroke(pen, points.slice(Math.max(video.point - 60, 0), video.point + 1), video.colour, 2);
    dot(pen, points[video.point], ink("--card"), 7);
    dot(pen, points[video.point], video.colour, 5);
    return points;
  });
}
