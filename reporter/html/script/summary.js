// The header: what was recorded, what limits trust in it, and the page's controls.

import { byId, element, makeSwitch } from "./dom.js";
import { costText, countText, growthText, intervalText, timeText } from "./wording.js";
/** @import { Model } from "./model.js" */

/** @typedef {[label: string, value: string, className?: string]} Fact */

const NOISE_NAMES = {
    sampling: "sampling only",
    runs: "run to run",
    pairs: "pair to pair",
    none: "none: simulated",
};

const THINNED_NOTE =
    "To stay small, this page merges the thinnest stacks into [too thin to show]. Focus and My code do not see " +
    "into that. For all of them, make a page of less, as with --focus or time:";

/** @param {Model} model @returns {Fact[]} */
function recordingFacts({ recording, event }) {
    /** @type {Fact[]} */
    const facts = [
        [
            event.isWall ? "Elapsed time of threads" : event.isTime ? "CPU time sampled" : event.name,
            costText(event, event.lacksNumber ? null : event.weight),
        ],
    ];
    if (recording.simulated) {
        facts.push(["Counts", recording.estimated ? "estimated" : "simulated", "unsure"]);
    } else {
        if (!event.isWall) facts.push(["Samples", countText(event.samples)]);
        facts.push(["Elapsed", timeText(recording.wallUs * 1000)]);
    }
    facts.push(["Threads", countText(recording.tracks.length)]);
    if (recording.runs > 1) facts.push(["Runs", countText(recording.runs)]);
    if (recording.startMs) {
        facts.push(["Recorded", new Date(recording.startMs).toLocaleString("sv-SE").slice(0, 16)]);
    }
    return facts;
}

/** @param {Model} model @param {Comparison} comparison @returns {Fact[]} */
function comparisonFacts({ recordings, event, chosen }, comparison) {
    const total = comparison.totals[chosen.event];
    const unit = comparison.perSecond ? "per second" : "per run";
    return [
        [`Old, ${unit}`, costText(event, total.old)],
        [`New, ${unit}`, costText(event, total.new)],
        ["Change", growthText(total), total.verdict],
        ["Interval", intervalText(total) || "none"],
        ["Verdict", total.verdict, total.verdict],
        ["Runs", recordings.map((recording) => recording.runs).join(" and ")],
        ["Noise measured", NOISE_NAMES[comparison.noise]],
    ];
}

/** @param {Model} model */
function showFacts(model) {
    const facts = model.comparison ? comparisonFacts(model, model.comparison) : recordingFacts(model);
    byId("subject").textContent = byId("subject").title = model.recording.subject;
    const isOfEvent = (/** @type {string} */ line) =>
        ["Counted", "Estimated"].every(
            (verb) => !line.startsWith(`${verb} `) || line.startsWith(`${verb} ${model.event.name} `),
        );
    byId("heading").replaceChildren(
        ...model.recording.heading.filter(isOfEvent).map((line) => element("div", "", line)),
    );
    byId("facts").replaceChildren(
        ...facts.map(([label, value, className = ""]) =>
            element("div", "", element("dt", "", label), element("dd", className, value)),
        ),
    );
}

/** @param {Model} model */
function showNotes({ recordings, comparison }) {
    const add = (/** @type {string} */ className, /** @type {string} */ text) =>
        byId("notes").append(element("li", className, text));
    for (const warning of comparison?.warnings ?? []) add("warning", warning);
    recordings.forEach((recording, side) => {
        const prefix = comparison ? ["Old: ", "New: "][side] : "";
        for (const warning of recording.warnings) add("warning", prefix + warning);
        for (const notice of recording.notices) add("", prefix + notice);
        if (recording.isThinned) add("", prefix + THINNED_NOTE);
    });
}

/** @param {Model} model */
export function startTheme(model) {
    const preference = matchMedia("(prefers-color-scheme: dark)");
    model.choose({ dark: preference.matches });
    preference.addEventListener("change", () => model.choose({ dark: preference.matches }));
    byId("theme").addEventListener("click", () => model.choose({ dark: !model.chosen.dark }));
    model.listen(["dark"], () => {
        document.documentElement.dataset.theme = model.chosen.dark ? "dark" : "light";
        byId("theme").textContent = model.chosen.dark ? "Light" : "Dark";
    });
}

/** @param {Model} model */
function startSearch(model) {
    const field = /** @type {HTMLInputElement} */ (byId("search"));
    field.addEventListener("input", () => model.choose({ search: field.value }));
    model.listen(["search"], () => (field.value = model.chosen.search));
    addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === field) return;
        event.preventDefault();
        field.select();
        field.focus();
    });
}

/** @param {Model} model */
function startOwn(model) {
    const button = byId("own");
    const { hasStacks, functions } = model.recording;
    button.hidden = Boolean(model.comparison) || !hasStacks || !functions.some(({ own }) => own);
    button.addEventListener("click", () => model.choose({ own: !model.chosen.own }));
    model.listen(["own"], () => (button.ariaPressed = String(model.chosen.own)));
}

/** @param {Model} model */
export function startSummary(model) {
    const events = /** @type {HTMLSelectElement} */ (byId("event"));
    events.append(...model.recording.events.map((event) => element("option", "", event.name)));
    events.hidden = events.length < 2;
    events.addEventListener("change", () => model.choose({ event: events.selectedIndex }));
    model.listen(["event"], () => (events.selectedIndex = model.chosen.event));
    const showSide = makeSwitch("sides", (side) => model.chooseSide(side));
    byId("sides").hidden = !model.comparison;
    model.listen(["side"], () => showSide(model.chosen.side));
    model.listen(["side", "event"], () => showFacts(model));
    showNotes(model);
    startSearch(model);
    startOwn(model);
}
