// One clock for the videos, the curves and the paths, and the controls that move it.
"use strict";

(async () => {
  const LONGEST_GAP = 0.35; // Seconds of playing, across a stretch that the page leaves out.
  const ZOOM = 5; // Seconds on each side of the clock.
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent), { videos } = data;
  const stops = videos
    .flatMap((video) => video.frames.x)
    .sort((a, b) => a - b)
    .filter((x, i, all) => !(all[i + 1] - x < 5e-4)); // Times that differ by rounding are one stop.
  const whole = [stops[0], stops.at(-1)], excerpted = videos.some((video) => video.excerpted);
  const moments = videos.flatMap((video) => video.moments.map((frame) => video.frames.x[frame]));
  const [play, seek, heat, zoom] = ["play", "seek", "heat", "zoom"].map(byId);
  const charts = [...document.querySelectorAll(".curve")].map((figure, i) => {
    const name = data.curves[i], threshold = name === "surprise" ? data.threshold : null;
    const highest = extent([0, threshold, ...videos.flatMap((video) => video.curves[name])])[1];
    return { name, threshold, top: 1.05 * highest || 1, figure, canvas: figure.querySelector("canvas") };
  });
  let now = whole[0], view = whole, request = null, paths = [];

  function ringOf(video, frame) {
    const surprise = video.curves.surprise?.[video.frames.point[frame]];
    if (!(surprise > 0.25 * video.peak)) return "";
    return surprise > (data.threshold ?? Math.LN2) ? "sure" : "doubt";
  }

  function drawMoments() {
    for (const video of videos) {
      video.moments.forEach((frame, i) => {
        const options = { heat: heat.checked, ring: ringOf(video, frame), side: 320 };
        drawFrame(video.buttons[i].querySelector("canvas"), video, frame, options);
      });
    }
  }

  function drawVideo(video) {
    const frame = latest(video.frames.x, now), number = video.frames.number[frame];
    const options = { heat: heat.checked, ring: ringOf(video, frame), side: 840 };
    const state = `${frame} ${heat.checked}`;
    if (video.drawn === state) return;
    Object.assign(video, { drawn: state, point: video.frames.point[frame] });
    drawFrame(video.card.querySelector(".screen canvas"), video, frame, options);
    const time = data.unit === "s" ? `${video.frames.x[frame].toFixed(2)} s · ` : "";
    video.card.querySelector("output").textContent = `${time}frame ${number}`;
    video.buttons.forEach((button, i) => button.setAttribute("aria-current", video.moments[i] === frame));
  }

  // While the user drags on a curve, its axis must hold still.
  function draw({ holdView = false } = {}) {
    const reach = ZOOM * data.rate, from = Math.max(whole[0], Math.min(now - reach, whole[1] - 2 * reach));
    if (!holdView) view = zoom.checked ? [from, from + 2 * reach] : whole;
    seek.value = now;
    videos.forEach(drawVideo);
    for (const chart of charts) {
      drawCurve(chart.canvas, chart, videos, view, now, data.unit);
      videos.forEach((video, i) => (chart.values[i].textContent = short(video.curves[chart.name][video.point])));
    }
    paths = drawPaths(byId("path"), videos);
  }

  function pause() {
    cancelAnimationFrame(request);
    request = null;
    play.textContent = "Play";
  }

  function toggle() {
    if (request !== null) return pause();
    let before = null;
    const advance = (time) => {
      const at = latest(stops, now), gap = (stops[at + 1] - stops[at]) / data.rate;
      const seconds = (Math.min(time - (before ?? time), 250) / 1000) * Number(byId("speed").value);
      if (excerpted && gap > LONGEST_GAP) {
        now = Math.min(now + (seconds * data.rate * gap) / LONGEST_GAP, stops[at + 1]);
      } else {
        now = now >= whole[1] ? whole[0] : Math.min(now + seconds * data.rate, whole[1]);
      }
      before = time;
      draw();
      request = requestAnimationFrame(advance);
    };
    play.textContent = "Pause";
    request = requestAnimationFrame(advance);
  }

  // To the nearest frame that the page holds.
  function goTo(x, options) {
    const at = latest(stops, x);
    now = stops[at + 1] - x < x - stops[at] ? stops[at + 1] : stops[at];
    pause();
    draw(options);
  }

  function step(by) {
    goTo(stops[Math.max(0, Math.min(latest(stops, now) + by, stops.length - 1))]);
  }

  function nextMoment() {
    const later = moments.filter((x) => x > now);
    if (moments.length) goTo(Math.min(...(later.length ? later : moments)));
  }

  function scrub(event) {
    if (!event.buttons) return;
    const box = event.target.getBoundingClientRect();
    const share = (event.clientX - box.left - MARGIN.left) / (box.width - MARGIN.left - MARGIN.right);
    goTo(view[0] + Math.max(0, Math.min(share, 1)) * (view[1] - view[0]), { holdView: true });
  }

  function pickOnPath(event) {
    const near = paths.flatMap((points, v) =>
      points.map(([x, y], i) => [Math.hypot(x - event.offsetX, y - event.offsetY), videos[v].x[i]]),
    );
    goTo(near.reduce((a, b) => (b[0] < a[0] ? b : a))[1]);
  }

  const keys = {
    " ": toggle,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    Home: () => goTo(whole[0]),
    End: () => goTo(whole[1]),
    m: nextMoment,
    h: () => heat.click(),
  };

  function press(event) {
    const action = keys[event.key] ?? keys[event.key.toLowerCase()];
    const own = event.target.matches(event.key === " " ? "button, select, [type=checkbox]" : "select");
    if (!action || own || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  function load(src) {
    return new Promise((done) => {
      const picture = Object.assign(new Image(), { onload: () => done(picture), src });
    });
  }

  const cards = document.querySelectorAll(".video");
  for (const [i, video] of videos.entries()) {
    video.pictures = await Promise.all(video.frames.picture.map(load));
    video.colour = data.colours[i % data.colours.length];
    video.peak = extent(video.curves.surprise ?? [])[1];
    video.card = cards[i];
    video.buttons = [...cards[i].querySelectorAll(".moments button")];
    video.buttons.forEach((button, n) => {
      button.onclick = (event) => {
        goTo(video.frames.x[video.moments[n]]);
        if (event.detail) button.blur(); // After a click, the space bar should play.
      };
    });
    cards[i].querySelector(".screen").onclick = toggle;
  }
  for (const chart of charts) {
    chart.values = videos.map((video) => {
      const value = chart.figure.querySelector(".values").appendChild(document.createElement("b"));
      value.style.color = video.colour;
      return value;
    });
    chart.canvas.onpointermove = scrub;
    chart.canvas.onpointerdown = (event) => {
      chart.canvas.setPointerCapture(event.pointerId);
      scrub(event);
    };
  }
  Object.assign(seek, { min: whole[0], max: whole[1], oninput: () => goTo(Number(seek.value)) });
  play.onclick = toggle;
  byId("back").onclick = () => step(-1);
  byId("forth").onclick = () => step(1);
  byId("path").onclick = pickOnPath;
  heat.onchange = () => {
    drawMoments();
    draw();
  };
  zoom.parentElement.hidden = whole[1] - whole[0] < 4 * ZOOM * data.rate;
  zoom.onchange = window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => draw();
  document.onkeydown = press;

  const first = videos[data.first];
  drawMoments();
  goTo(first.frames.x[first.moments[0] ?? 0]);
  document.body.classList.add("ready");
})();
