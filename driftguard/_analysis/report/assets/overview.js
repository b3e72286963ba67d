// The totals, the slider and the list. Only one page of the list and one run are ever drawn.

const PAGE = 50;
const runs = JSON.parse(byId("runs-data").textContent);
const view = { pause: configured.pause, tool: null, cause: null, page: 0, listed: [], run: null };

for (const run of runs) {
  run.recorded = worstAt(run, configured.pause);
  run.upTo = stoppedUpTo(run);
  run.peak = run.calls.reduce((top, call) => Math.max(top, call.risk), 0);
}
const callCount = runs.reduce((sum, run) => sum + run.calls.length, 0);
const stoppedByPercent = Array.from({ length: 100 }, (_, i) => runs.filter((run) => run.upTo >= (i + 1) / 100).length);
const unmovable = runs.filter((run) => run.upTo === Infinity).length;
const isChanged = (run) => run.worst >= PAUSE !== run.recorded >= PAUSE;

function judge() {
  for (const run of runs) {
    run.worst = worstAt(run, view.pause);
    run.stops = run.calls.filter((call) => actionAt(call, view.pause) >= PAUSE);
  }
  drawTotals();
  drawSlider();
  drawBars("tools", "tool", (tool) => tool);
  drawBars("causes", "cause", causeName);
  list();
}

function drawTotals() {
  const [, warned, paused, blocked] = ACTIONS.map((_, a) => runs.filter((run) => run.worst === a).length);
  const share = ((100 * (paused + blocked)) / runs.length).toFixed(1);
  byId("headline").textContent =
    `${number(paused + blocked)} of ${counted(runs.length, "run")} would be interrupted (${share}%)`;
  byId("totals").textContent =
    `${number(blocked)} blocked and ${number(paused)} paused for approval. ` +
    `${number(warned)} more would only be warned about. ${counted(callCount, "call")} judged.`;
}

function drawSlider() {
  const moved = view.pause !== configured.pause;
  const here = Math.min(Math.round(view.pause * 100), 100);
  const value = view.pause > 1 ? "(off)" : `${+(view.pause * 100).toFixed(2)}%`;
  byId("threshold").value = here;
  byId("threshold").setAttribute("aria-valuetext", value);
  byId("threshold-value").textContent = value;
  byId("reset").disabled = !moved;
  byId("entry").hidden = !moved;
  byId("entry").textContent = settingsEntry(view.pause);
  const change = `${counted(runs.filter(isChanged).length, view.pause < configured.pause ? "more run" : "fewer run")}`;
  byId("change").textContent =
    (moved ? `${change} interrupted than under your settings.` : "Bars show the runs interrupted at each threshold.") +
    (unmovable ? ` Lists, errors and rules stop ${counted(unmovable, "run")} at any threshold.` : "");
  const bars = stoppedByPercent.map((stopped, i) => {
    const height = 1 + (63 * stopped) / (stoppedByPercent[0] || 1);
    const bar = { class: i + 1 === here ? "here" : "", x: i, y: 64 - height, width: 1, height };
    return svg("rect", bar, svg("title", {}, `${i + 1}%: ${counted(stopped, "run")}`));
  });
  const frame = { viewBox: "0 0 100 64", preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
  byId("tradeoff").replaceChildren(svg("svg", { ...frame, "aria-hidden": true }, bars));
}

// Each bar counts runs, and is a button that narrows the list to them.
function drawBars(id, key, name) {
  const counts = new Map();
  for (const run of runs) {
    for (const value of new Set(run.stops.map((call) => call[key]))) {
      counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  if (!counts.has(view[key])) view[key] = null;
  const sorted = [...counts].sort(([, a], [, b]) => b - a);
  const buttons = sorted.map(([value, count]) => {
    const click = () => {
      view[key] = view[key] === value ? null : value;
      buttons.forEach((other, i) => other.setAttribute("aria-pressed", sorted[i][0] === view[key]));
      list();
    };
    const attributes = { type: "button", "aria-pressed": view[key] === value, tabindex: -1, click };
    const button = html("button", attributes, html("span", {}, name(value)), html("b", {}, number(count)));
    button.style.setProperty("--share", percent(count / sorted[0][1]));
    return button;
  });
  buttons[0]?.setAttribute("tabindex", 0);
  byId(id).replaceChildren(html("div", {}, buttons.length ? buttons : "No call would be stopped."));
}

function searchable(run) {
  const calls = run.calls.flatMap((call) => [call.tool, call.reason, call.arguments, call.result]);
  return [run.id, run.place, ...run.said.map((said) => said.text), ...calls].join("\n").toLowerCase();
}

function list() {
  const query = byId("search").value.trim().toLowerCase();
  const shown = {
    stopped: (run) => run.worst >= PAUSE,
    warned: (run) => run.worst >= WARN,
    changed: isChanged,
    all: () => true,
  }[byId("show").value];
  const picked = (call) => ["tool", "cause"].every((key) => view[key] === null || call[key] === view[key]);
  view.listed = runs
    .filter((run) => shown(run) && ((view.tool ?? view.cause) === null || run.stops.some(picked)))
    .filter((run) => !query || (run.text ??= searchable(run)).includes(query))
    .sort((a, b) => b.worst - a.worst || b.peak - a.peak);
  choose(Math.max(view.listed.indexOf(view.run), 0));
}

function choose(place) {
  view.run = view.listed[place] ?? null;
  view.page = Math.floor(place / PAGE);
  const first = view.page * PAGE;
  const page = view.listed.slice(first, first + PAGE);
  const scrolled = byId("runs").scrollTop;
  byId("runs").replaceChildren(...page.map(runButton));
  byId("runs").scrollTop = place === first ? 0 : scrolled;
  byId("position").textContent = page.length
    ? `${number(first + 1)}–${number(first + page.length)} of ${number(view.listed.length)}`
    : "No run matches";
  byId("previous").disabled = !view.page;
  byId("next").disabled = first + PAGE >= view.listed.length;
  drawRun();
}

function drawRun() {
  const width = Math.max(byId("run").clientWidth - 28, 200);
  byId("run").replaceChildren(...(view.run ? runView(view.run, view.pause, width) : ["No run is chosen."]));
}

function runButton(run) {
  const current = run === view.run;
  const click = () => {
    choose(view.listed.indexOf(run));
    byId("run").focus();
  };
  const tools = [...new Set(run.stops.map((call) => call.tool))].join(", ");
  return html(
    "button",
    { type: "button", "aria-current": current, tabindex: current ? 0 : -1, click },
    html("span", {}, badge(run.worst), ` ${percent(run.peak)} `, html("b", {}, tools || run.id)),
    html("span", { class: "muted" }, run.said[0]?.text ?? run.place),
  );
}

const focusChosen = () => byId("runs").querySelector('[aria-current="true"]')?.focus();

// A list is one tab stop, and these keys move within it.
function moveWithKeys(id, items, at, go) {
  byId(id).addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE, PageUp: -PAGE, End: Infinity, Home: -Infinity }[event.key];
    if (!by || !items().length) return;
    event.preventDefault();
    go(Math.min(Math.max(items().indexOf(at()) + by, 0), items().length - 1));
  });
}

moveWithKeys("runs", () => view.listed, () => view.run, (place) => {
  choose(place);
  focusChosen();
});
for (const id of ["tools", "causes"]) {
  const buttons = () => [...byId(id).querySelectorAll("button")];
  moveWithKeys(id, buttons, () => document.activeElement, (place) => buttons()[place].focus());
}
for (const [id, by] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    choose((view.page + by) * PAGE);
    if (byId(id).disabled) focusChosen();
  });
}
byId("run").addEventListener("keydown", (event) => event.key === "Escape" && focusChosen());
byId("threshold").addEventListener("input", (event) => {
  view.pause = event.target.value / 100;
  judge();
});
byId("reset").addEventListener("click", () => {
  view.pause = configured.pause;
  judge();
  byId("threshold").focus();
});
byId("show").addEventListener("change", list);
byId("search").addEventListener("input", list);
window.addEventListener("resize", drawRun);

byId("problems").hidden = !settings.problems;
byId("problems").textContent =
  `The input had ${counted(settings.problems, "problem")}, so runs are missing here. The command's output says where.`;
if (!runs.some((run) => run.recorded >= PAUSE)) byId("show").value = "all";
judge();
