(() => {
  // A stint is [first moment, moment after its last, pod, node, milli on each device, ...devices].
  const { nodes, moments, opening, pods, labels, runs } = pageData("heat_map");
  const [slider, play, moment, maps, tip] = ["slider", "play", "moment", "maps", "tip"].map((name) =>
    document.getElementById(`heat-${name}`),
  );
  const WHOLE = 1000;
  const LABEL_WIDTH = 108;
  const SHORT_LABEL_WIDTH = 64;
  const MOST_NAMED_NODES = 300;
  const HEADING_HEIGHT = 24;
  const NARROWEST_NAME = 30;
  const PLAY_MILLISECONDS = 12000;

  let gpuCount = 0;
  const firstCell = nodes.map((node) => (gpuCount += node.gpus) - node.gpus);
  const labelled = labels !== null;
  const named = nodes.length <= MOST_NAMED_NODES;
  const grouped = nodes.some((node) => node.group);
  let layout, player;

  // Few nodes get a row each, and more are strips that wrap like words. Each has its name, unless there are too many.
  function arrange(width) {
    const widest = nodes.reduce((most, node) => Math.max(most, node.gpus), 1);
    const left = labelled ? LABEL_WIDTH : named ? SHORT_LABEL_WIDTH : 0;
    const filling = labelled ? 24 : named ? 12 : Math.sqrt((width * 200) / gpuCount);
    const pitch = Math.max(2, Math.floor(Math.min(filling, 24, (width - left) / widest)));
    const across = labelled ? Math.max(2, Math.floor((width - left) / widest)) : pitch;
    const gap = Math.ceil(pitch / (labelled ? 12 : 3));
    const headings = [];
    let [x, y] = [0, -pitch - gap];
    const corners = nodes.map((node, index) => {
      const opensGroup = !index || node.group !== nodes[index - 1].group;
      const length = left + (named ? widest : node.gpus) * across;
      if (opensGroup || labelled || x + length > width) [x, y] = [0, y + pitch + gap];
      if (opensGroup && grouped) {
        y += HEADING_HEIGHT;
        headings.push([node.group || "Other nodes", y - 9]);
      }
      const corner = [x + left, y];
      x += length + (named ? 3 * gap : gap);
      return corner;
    });
    return { width, height: y + pitch, pitch, across, left, corners, headings };
  }

  // Names mostly differ at their end, so that is what stays.
  function shortened(pen, name, width) {
    let text = name;
    for (let cut = 1; cut < name.length && pen.measureText(text).width > width; cut++) text = `…${name.slice(cut)}`;
    return text;
  }

  function present(run) {
    const step = slider.valueAsNumber;
    return run.stints.filter(([first, end]) => first <= step && step < end);
  }

  function draw({ run, canvas, caption }) {
    const held = new Float64Array(gpuCount);
    const owner = new Array(gpuCount);
    for (const [, , pod, node, milli, ...devices] of present(run)) {
      for (const cell of devices.map((device) => firstCell[node] + device)) {
        held[cell] += milli;
        if (labelled && milli === WHOLE) owner[cell] = labels[pod];
      }
    }
    const used = held.map(Math.round);
    const { width, height, pitch, across, left, corners, headings } = layout;
    const scale = Math.max(devicePixelRatio, 2);
    Object.assign(canvas, { width: width * scale, height: height * scale });
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    const font = themed("font");
    pen.textBaseline = "middle";
    const [idle, shared, full, muted, paper] = ["line", "shared", "accent", "muted", "card"].map(themed);
    const seam = pitch > 12 ? 2 : pitch > 4 ? 1 : 0.5;
    Object.assign(pen, { fillStyle: muted, font: `600 12px ${font}` });
    for (const [text, y] of headings) pen.fillText(text, 0, y);
    nodes.forEach((node, index) => {
      const [x, y] = corners[index];
      Object.assign(pen, { globalAlpha: 1, fillStyle: muted, font: `${labelled ? 12 : 10}px ${font}`, textAlign: "left" });
      if (named) pen.fillText(shortened(pen, node.name, left - 6), x - left, y + pitch / 2);
      for (let device = 0, span; device < node.gpus; device += span) {
        const cell = firstCell[index] + device;
        const [milli, name] = [used[cell], owner[cell]];
        // Where there is room for names, the neighbouring GPUs of one job make one bar.
        for (span = 1; name && device + span < node.gpus && owner[cell + span] === name; ) span++;
        pen.fillStyle = milli === 0 ? idle : milli < WHOLE ? shared : full;
        pen.globalAlpha = milli === 0 ? 1 : 0.2 + 0.8 * Math.min(milli / WHOLE, 1) ** 2;
        pen.fillRect(x + device * across, y, span * across - seam, pitch - seam);
        if (!name || span * across < NARROWEST_NAME) continue;
        Object.assign(pen, { fillStyle: paper, font: `10px ${font}`, textAlign: "center" });
        pen.fillText(shortened(pen, name, span * across - 6), x + (device + span / 2) * across - 1, y + pitch / 2);
      }
    });
    const capacity = run.capacity ?? gpuCount;
    const percent = (100 * used.reduce((sum, milli) => sum + milli, 0)) / (capacity * WHOLE || 1);
    const count = (number) => number.toLocaleString("en");
    const [idleCount, waiting] = [capacity - used.filter(Boolean).length, run.waiting[slider.valueAsNumber]];
    caption.textContent = `${percent.toFixed(1)}% allocated · ${count(idleCount)} idle · ${count(waiting)} pods pending`;
  }

  function gpuUnder(event, run) {
    const { pitch, across, corners } = layout;
    const [x, y] = [event.offsetX, event.offsetY];
    const index = corners.findIndex(
      ([left, top], node) => top <= y && y < top + pitch && left <= x && x < left + nodes[node].gpus * across,
    );
    if (index < 0) return null;
    const device = Math.floor((x - corners[index][0]) / across);
    const stints = present(run).filter(([, , , node, , ...devices]) => node === index && devices.includes(device));
    return { node: nodes[index], device, holders: stints.map(([, , pod, , milli]) => ({ name: pods[pod], milli })) };
  }

  function showTip(event, run) {
    const gpu = gpuUnder(event, run);
    tip.hidden = !gpu;
    if (!gpu) return;
    const lines = gpu.holders.map(({ name, milli }) => `${name}: ${Math.round(milli) / 10}%`);
    tip.replaceChildren(
      element("strong", `${gpu.node.name}, GPU ${gpu.device} ${gpu.node.model && `(${gpu.node.model})`}`),
      ...(lines.length ? lines : ["idle"]).map((line) => element("div", line)),
    );
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  }

  function show() {
    moment.textContent = slider.ariaValueText = moments[slider.valueAsNumber];
    panels.forEach(draw);
  }

  function togglePlay() {
    player = player ? clearInterval(player) : setInterval(advance, PLAY_MILLISECONDS / moments.length);
    play.textContent = player ? "Pause" : "Play";
    if (player && slider.value === slider.max) slider.value = 0;
  }

  function advance() {
    slider.stepUp();
    show();
    if (slider.value === slider.max) togglePlay();
  }

  const panels = runs.map((run) => {
    const [card, canvas, caption] = [element("figure"), element("canvas"), element("figcaption")];
    card.className = "card";
    card.append(element("h3", run.name), canvas, caption);
    maps.append(card);
    canvas.addEventListener("mousemove", (event) => showTip(event, run));
    canvas.addEventListener("mouseleave", () => (tip.hidden = true));
    canvas.addEventListener("click", (event) => {
      const holder = gpuUnder(event, run)?.holders[0];
      if (holder) document.dispatchEvent(new CustomEvent("find-pod", { detail: holder.name }));
    });
    return { run, canvas, caption };
  });

  function fit() {
    layout = arrange(panels[0].canvas.clientWidth);
    show();
  }

  maps.dataset.columns = runs.length % 3 === 0 && gpuCount <= 2000 ? 3 : Math.min(runs.length, 2);
  Object.assign(slider, { max: moments.length - 1, value: opening });
  if (moments.length === 1) slider.parentElement.style.display = "none";
  slider.addEventListener("input", show);
  play.addEventListener("click", togglePlay);
  addEventListener("resize", fit);
  darkTheme.addEventListener("change", show);
  fit();
})();
