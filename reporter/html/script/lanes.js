// The timeline's lanes: one for each thread, with its activity summed into bars.

import { entryWeight } from "./samples.js";
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Lane
 * @property {number | null} track Null for the threads that share the last lane.
 * @property {Series[]} series
 * @property {number} weight
 */

const MOST_LANES = 100;

/** In the order in which a bar stacks them, from below. */
export const STATES = "running runnable lock disk page-fault network pipe poll child sleep other".split(" ");

/** @param {number[]} numbers */
export function sumOf(numbers) {
    return numbers.reduce((sum, number) => sum + number, 0);
}

/** The busiest first, and only those of the chosen process. @param {Model} model @returns {Lane[]} */
export function lanesOf({ recording, eventId, chosen }) {
    /** @type {Lane[]} */
    const lanes = recording.series
        .filter((series) => series.event === eventId)
        .filter((series) => chosen.process === null || recording.tracks[series.track].pid === chosen.process)
        .map((series) => ({
            track: series.track,
            series: [series],
            weight: sumOf(series.nodes.map((_, entry) => entryWeight(series, entry))),
        }))
        .sort((a, b) => b.weight - a.weight);
    if (lanes.length > MOST_LANES) {
        const rest = lanes.splice(MOST_LANES - 1);
        const weight = sumOf(rest.map((lane) => lane.weight));
        lanes.push({ track: null, series: rest.flatMap((lane) => lane.series), weight });
    }
    return lanes;
}

/**
 * The weight per step in each bar, apart for each group of nodes.
 * @param {Lane} lane
 * @param {{ steps: number, span: number }} axis Span is the number of steps in a bar.
 * @param {Uint8Array} groups For each node.
 * @param {number} groupCount
 */
export function barsOf(lane, { steps, span }, groups, groupCount) {
    const bars = Array.from({ length: groupCount }, () => new Float64Array(Math.ceil(steps / span)));
    for (const series of lane.series) {
        series.steps.forEach((step, slot) => {
            const bar = Math.floor(step / span);
            const length = Math.min(span, steps - bar * span);
            for (let entry = slot ? series.ends[slot - 1] : 0; entry < series.ends[slot]; entry++)
                bars[groups[series.nodes[entry]]][bar] += entryWeight(series, entry) / length;
        });
    }
    return bars;
}

/** For each node, the index in STATES of the threads whose stacks end there. @param {Model} model */
export function nodeStates({ recording, trees }) {
    const ofFunctions = recording.functions.map(({ state }) => STATES.indexOf(state ?? "running"));
    return Uint8Array.from(trees[0].functions, (id) => ofFunctions[id]);
}
