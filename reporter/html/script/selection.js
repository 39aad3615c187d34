// The controls beside the timeline that select a process or a state, and the line that sums up the selection.

import { byId, element, makeToolbar, swatch } from "./dom.js";
import { nodeStates, STATES } from "./lanes.js";
import { SUM_CHOICES } from "./model.js";
import { themed } from "./palette.js";
import { counted, momentText, percentText, timeText } from "./wording.js";
/** @import { Model } from "./model.js" */

/** @param {Model} model */
function startProcesses(model) {
    const menu = /** @type {HTMLSelectElement} */ (byId("process"));
    const names = new Map(model.recording.tracks.map(({ pid, process }) => [pid, process]));
    menu.hidden = names.size < 2;
    menu.append(new Option("All processes", ""));
    for (const [pid, name] of names) menu.append(new Option(`${name} (${pid})`, String(pid)));
    menu.addEventListener("change", () =>
        model.choose({ process: menu.value ? Number(menu.value) : null, threads: [] }),
    );
    model.listen(["process"], () => (menu.value = String(model.chosen.process ?? "")));
}

/** @param {Model} model */
function showStates(model) {
    const bar = byId("states");
    bar.hidden = !model.event.isWall;
    if (bar.hidden) return;
    const states = nodeStates(model);
    const { ended, weight } = model.wholeSlice();
    const weights = STATES.map(() => 0);
    ended.forEach((part, node) => (weights[states[node]] += part));
    bar.replaceChildren(
        ...STATES.flatMap((state, index) => {
            const share = element("span", "hint", percentText(weights[index], weight));
            const button = element("button", "", swatch(themed(`state-${state}`)), `${state} `, share);
            button.value = state;
            button.addEventListener("click", () =>
                model.choose({ state: model.chosen.state === state ? "" : state }),
            );
            return weights[index] ? [button] : [];
        }),
    );
    makeToolbar(bar);
}

/** @param {Model} model */
function selectionWords({ chosen, recording }) {
    const { threads, range, process, state } = chosen;
    const moment = (/** @type {number} */ step) =>
        momentText(recording.firstStepUs + step * recording.stepUs, recording.stepUs);
    return [
        process === null ? "" : `process ${process}`,
        threads.length === 1 ? `thread ${recording.tracks[threads[0]].tid}` : "",
        threads.length > 1 ? counted(threads.length, "thread") : "",
        range.map(moment).join(" to "),
        state,
    ].filter(Boolean);
}

/** @param {Model} model */
function showSelection(model) {
    const words = selectionWords(model);
    const { samples, weight } = model.slice();
    const amount = model.event.isWall ? timeText(weight) : counted(samples, "sample");
    byId("selection").textContent = words.length
        ? `${words.join(", ")}: ${amount}, ${percentText(weight, model.event.weight)} of all`
        : "Drag to select a range";
    byId("selection").classList.toggle("hint", words.length === 0);
    byId("clear-selection").classList.toggle("unneeded", words.length === 0);
    for (const button of byId("states").querySelectorAll("button"))
        button.ariaPressed = String(button.value === model.chosen.state);
}

/** @param {Model} model */
export function startSelection(model) {
    startProcesses(model);
    model.listen(["event", "dark"], () => showStates(model));
    model.listen([...SUM_CHOICES, "dark"], () => showSelection(model));
    byId("clear-selection").addEventListener("click", () => {
        model.choose({ range: [], threads: [], process: null, state: "" });
        byId("lane-area").focus({ preventScroll: true });
    });
}
