// What the reader has chosen, and the sums that follow from it. The views listen here, and keep no choice of
// their own.

import { defaultChoices } from "./choices.js";
import { Slice, Tree } from "./samples.js";
import { findFunctions } from "./search.js";
/** @import { Choices } from "./choices.js" */

/** @typedef {keyof Choices} Choice */

/** The choices that leave samples out. @type {Choice[]} */
const NARROWING_CHOICES = ["range", "threads", "process", "state", "focus"];
/** The choices that the sums depend on. @type {Choice[]} */
export const SUM_CHOICES = ["side", "event", "own", ...NARROWING_CHOICES];
/** The choices that decide which function is open. @type {Choice[]} */
export const FUNCTION_CHOICES = ["side", "event", "own", "function"];

export class Model {
    /** @param {PageData} data */
    constructor(data) {
        this.data = data;
        this.recordings = data.recordings;
        this.comparison = data.comparison;
        this.trees = data.recordings.map((recording) => new Tree(recording));
        this.chosen = defaultChoices(data);
        /** @type {Map<string, Slice>} */
        this.slices = new Map();
        /** @type {Map<string, Slice>} */
        this.wholeSlices = new Map();
        /** For each side, which functions the search finds. @type {boolean[][]} */
        this.found = [];
        /** @type {{ keys: Choice[], update: () => void }[]} */
        this.listeners = [];
        /** For each side, a function of each of the comparison's rows. */
        this.rowFunctions = (data.comparison?.sides ?? []).map(
            (side) => new Map(side.functionRows.map((row, id) => [row, id])),
        );
    }

    get recording() {
        return this.recordings[this.chosen.side];
    }

    /** The chosen event's id in the recording that is shown. */
    get eventId() {
        return this.eventIdOn(this.chosen.side);
    }

    get event() {
        return this.recording.events[this.eventId];
    }

    /** Whether some samples are left out. */
    get isNarrowed() {
        return NARROWING_CHOICES.some((key) => String(this.chosen[key] ?? "") !== "");
    }

    get isSearching() {
        return this.chosen.search.trim() !== "";
    }

    /**
     * The open function: the chosen one if the event has samples in it, and otherwise the hottest; or null.
     */
    get function() {
        const { functionTotal, hottest } = this.wholeSlice();
        const id = this.chosen.function;
        return id !== null && (functionTotal[id] || this.comparison) ? id : hottest;
    }

    /** @param {number} side */
    eventIdOn(side) {
        return this.comparison?.sides[side].events[this.chosen.event] ?? this.chosen.event;
    }

    /** @param {number} track */
    takesTrack(track) {
        const { threads, process } = this.chosen;
        const { pid } = this.recording.tracks[track];
        return (threads.length === 0 || threads.includes(track)) && (process ?? pid) === pid;
    }

    /** The sums over all samples of an event. */
    wholeSlice(side = this.chosen.side, event = this.eventIdOn(side)) {
        const { own } = this.chosen;
        const key = `${side} ${event} ${own}`;
        const slice =
            this.wholeSlices.get(key) ?? new Slice(this.recordings[side], this.trees[side], { event, own });
        this.wholeSlices.set(key, slice);
        return slice;
    }

    /** The sums over the selected samples. */
    slice(side = this.chosen.side, event = this.eventIdOn(side)) {
        if (!this.isNarrowed) return this.wholeSlice(side, event);
        const { own, range, state, focus } = this.chosen;
        const key = `${side} ${event} ${own}`;
        const takesTrack = (/** @type {number} */ track) => this.takesTrack(track);
        const slice =
            this.slices.get(key) ??
            new Slice(this.recordings[side], this.trees[side], {
                event,
                own,
                range,
                state,
                focus,
                takesTrack,
            });
        this.slices.set(key, slice);
        return slice;
    }

    /**
     * A function's row in the comparison; -1 for what is no function.
     * @param {number} side
     * @param {number} id
     */
    rowOf(side, id) {
        return this.comparison?.sides[side].functionRows[id] ?? -1;
    }

    /**
     * Whether the search finds this function.
     * @param {number} id
     */
    matches(id, side = this.chosen.side) {
        if (!this.isSearching) return true;
        this.found[side] ??= findFunctions(this.recordings[side].functions, this.chosen.search);
        return this.found[side][id];
    }

    /**
     * Calls update now, and whenever one of the choices changes.
     * @param {Choice[]} keys
     * @param {() => void} update
     */
    listen(keys, update) {
        this.listeners.push({ keys, update });
        update();
    }

    /** @param {Partial<Choices>} choices */
    choose(choices) {
        const before = this.chosen;
        this.chosen = { ...before, ...choices };
        const changed = (/** @type {Choice} */ key) => String(before[key]) !== String(this.chosen[key]);
        if (NARROWING_CHOICES.some(changed)) this.slices.clear();
        if (changed("search")) this.found = [];
        for (const { keys, update } of this.listeners) if (keys.some(changed)) update();
    }

    /**
     * Shows the other recording, and in it the same function.
     * @param {number} side
     */
    chooseSide(side) {
        if (side === this.chosen.side) return;
        const row = this.rowOf(this.chosen.side, this.function ?? -1);
        this.choose({ side, function: this.rowFunctions[side].get(row) ?? null, zoom: [], line: [] });
    }
}
