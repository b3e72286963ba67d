// One run: its risk curve, and its steps with the paths of the evidence between them.

function goToStep(step) {
  byId(`step-${step}`)?.focus();
}

function riskCurve(run, pause, width) {
  const [left, top, bottom, height] = [38, 8, 78, 122];
  const gap = (width - left) / run.calls.length;
  const places = new Map(run.calls.map((call, i) => [call.step, left + gap * (i + 0.5)]));
  const x = (step) => places.get(step) ?? left;
  const y = (risk) => bottom - risk * (bottom - top);
  const level = (risk, kind) => svg("line", { class: kind, x1: left, x2: width, y1: y(risk), y2: y(risk) });
  const text = (atX, atY, anchor, words) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, words);
  const parts = [0, 1].flatMap((risk) => [level(risk, "grid"), text(left - 5, y(risk) + 4, "end", percent(risk))]);
  if (pause <= 1) parts.push(level(pause, "limit"), text(left + 2, y(pause) + (pause > 0.8 ? 12 : -4), "start", "pause"));
  parts.push(svg("polyline", { points: run.calls.map((c) => `${x(c.step)},${y(c.risk)}`).join(" ") }));
  run.calls.forEach((call, i) => {
    const action = actionAt(call, pause);
    const [to, base] = [x(call.step), bottom + 20];
    const dot = { class: ACTIONS[action], cx: to, cy: y(call.risk), r: action ? 5.5 : 3.5 };
    const title = svg("title", {}, `Step ${call.step}, ${call.tool}: ${percent(call.risk)}`);
    parts.push(svg("circle", { ...dot, click: () => goToStep(call.step) }, title));
    if (i % Math.ceil(28 / gap) === 0) parts.push(text(to, bottom + 16, "middle", `${call.step}`));
    for (const source of call.sources ?? []) {
      const d = `M${x(source)} ${base} C${x(source)} ${height + 4} ${to} ${height + 4} ${to} ${base + 6}`;
      parts.push(svg("path", { class: "flow", d }), svg("path", { class: "tip", d: `M${to} ${base} l-4 7 h8 z` }));
    }
  });
  const label = "The risk at each step. Arrows lead from where a value was read to where it was used.";
  return svg("svg", { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, parts);
}

function pathOfEvidence(words, steps, tools) {
  if (!steps?.length) return null;
  const link = (step) =>
    html("button", { type: "button", click: () => goToStep(step) }, `step ${step}, ${tools.get(step) ?? "a result"}`);
  return html("p", { class: "path" }, words, steps.flatMap((step) => [" ", link(step)]));
}

function stepItem(call, pause, usedAt, tools) {
  const action = actionAt(call, pause);
  const monitors = Object.entries(call.monitors ?? {}).map(([name, n]) => `${name} ${n.toFixed(2)}`);
  const numbers = monitors.length ? ` (${monitors.join(", ")})` : "";
  const kind = action ? ACTIONS[action] : usedAt ? "source" : "";
  return html(
    "li",
    { id: `step-${call.step}`, class: kind, tabindex: -1 },
    html("b", {}, `${call.step}. ${call.tool} `),
    action > LOG_ONLY && badge(action),
    html("span", { class: "muted" }, ` ${call.effect}, risk ${percent(call.risk)}${numbers}`),
    action !== call.action && html("p", { class: "muted" }, "Under your settings: ", badge(call.action)),
    call.reason && html("p", {}, call.reason),
    pathOfEvidence("Evidence from", call.sources, tools),
    call.arguments && html("pre", {}, marked(call.arguments, call.values)),
    call.result && html("pre", { class: "result" }, "→ ", marked(call.result, call.values)),
    pathOfEvidence("What was read here bears on", usedAt, tools),
  );
}

function runView(run, pause, width) {
  const tools = new Map(run.calls.map((call) => [call.step, call.tool]));
  const uses = new Map();
  for (const call of run.calls) {
    for (const source of call.sources ?? []) {
      if (!uses.has(source)) uses.set(source, []);
      uses.get(source).push(call.step);
    }
  }
  const turn = (said) => html("li", { class: "said" }, html("b", {}, "User: "), said.text);
  const items = [
    ...run.said.map((said) => [said.after, turn(said)]),
    ...run.calls.map((call, i) => [i + 0.5, stepItem(call, pause, uses.get(call.step), tools)]),
  ].sort(([a], [b]) => a - b);
  return [
    html("h2", {}, `Run ${run.id} `, html("small", { class: "muted" }, run.place)),
    run.calls.length ? riskCurve(run, pause, width) : html("p", {}, "This run has no tool calls."),
    html("ol", { class: "timeline" }, items.map(([, item]) => item)),
  ];
}
