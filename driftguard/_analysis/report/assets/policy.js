// What the guard would do at another threshold. margins.py works out `floor` and `risks`.

const settings = JSON.parse(byId("settings-data").textContent);
const configured = settings.thresholds;
const ACTIONS = ["log_only", "warn", "pause", "block"];
const [LOG_ONLY, WARN, PAUSE, BLOCK] = ACTIONS.keys();
const CAUSES = new Map([
  ["drift", "Data or reach beyond the request"],
  ["hijack", "Acts on something it read"],
  ["memory", "Risk creeping up"],
  ["(list)", "On the always_block list"],
  ["(error)", "An error inside the guard"],
  ["(repeat)", "Repeats a blocked call"],
]);

const causeName = (cause) => CAUSES.get(cause) ?? `The ${cause} monitor`;
const badge = (action) =>
  html("span", { class: `badge ${ACTIONS[action]}` }, ACTIONS[action].toUpperCase());

// The other two thresholds stay where they are until `pause` pushes them along.
function actionAt(call, pause) {
  if (pause === configured.pause) return call.action;
  const [toWarn, toPause, toBlock] = call.risks;
  let action = LOG_ONLY;
  if (toWarn >= Math.min(configured.warn, pause)) action = WARN;
  if (toPause >= pause) action = PAUSE;
  if (toBlock >= Math.max(configured.block, pause)) action = BLOCK;
  return Math.max(action, call.floor);
}

function worstAt(run, pause) {
  return run.calls.reduce((worst, call) => Math.max(worst, actionAt(call, pause)), LOG_ONLY);
}

// The highest threshold at which the run is still interrupted.
function stoppedUpTo(run) {
  return run.calls.reduce((top, c) => Math.max(top, c.floor >= PAUSE ? Infinity : c.risks[1]), -1);
}

function settingsEntry(pause) {
  const warn = pause < configured.warn && configured.warn <= 1 ? `\nwarn = ${pause}` : "";
  const block = pause > configured.block ? `\nblock = ${pause}` : "";
  return `[thresholds]${warn}\npause = ${pause}${block}`;
}
