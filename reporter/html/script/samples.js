// Sums a recording's samples over a selection, by node of the call tree and by function.

import { spreadMargin, Spreads, wilsonInterval } from "./spreads.js";

/**
 * @typedef {object} SampleFilter
 * @property {number} event
 * @property {boolean} own Whether each stack is shortened to its innermost frame of the user's own code.
 * @property {number[]} [range] The first time step, and one past the last.
 * @property {string} [state]
 * @property {number | null} [focus]
 * @property {(track: number) => boolean} [takesTrack]
 */

/** The call tree, in preorder: a node's descendants follow it, up to its end. */
export class Tree {
    /** @param {Recording} recording */
    constructor(recording) {
        const { depths, frames } = recording;
        this.size = depths.length;
        this.functions = new Int32Array(this.size);
        this.parents = new Int32Array(this.size);
        this.ends = new Int32Array(this.size).fill(this.size);
        /** Whether no caller is the same function: counting only these counts recursion once. */
        this.outermost = new Uint8Array(this.size);

        /** The nearest of a node and its callers that is the user's own code, or 0. */
        this.ownCallers = new Int32Array(this.size);

        const open = new Int32Array(recording.functions.length);
        let top = -1;
        for (let node = 0; node < this.size; node++) {
            for (; top >= 0 && depths[top] >= depths[node]; top = this.parents[top]) {
                this.ends[top] = node;
                open[this.functions[top]]--;
            }
            this.parents[node] = top;
            this.functions[node] = frames[node] >> 1;
            this.outermost[node] = Number(open[this.functions[node]]++ === 0);
            if (node)
                this.ownCallers[node] = recording.functions[frames[node] >> 1].own
                    ? node
                    : this.ownCallers[top];
            top = node;
        }
    }

    /**
     * Marks the nodes whose stacks hold a wanted function.
     * @param {(id: number) => boolean} isWanted
     */
    beneath(isWanted) {
        const marks = new Uint8Array(this.size);
        for (let node = 1; node < this.size; node++) {
            marks[node] = marks[this.parents[node]] || Number(isWanted(this.functions[node]));
        }
        return marks;
    }
}

/** @param {Series} series @param {number} entry */
export function entryWeight(series, entry) {
    return typeof series.weights === "number"
        ? series.weights * series.samples[entry]
        : series.weights[entry];
}

/**
 * Marks the nodes whose stacks the focus and the state take.
 * @param {Recording} recording
 * @param {Tree} tree
 * @param {SampleFilter} filter
 */
function takenNodes({ functions }, tree, { focus = null, state }) {
    const takes = focus === null ? new Uint8Array(tree.size).fill(1) : tree.beneath((id) => id === focus);
    if (!state) return takes;
    return takes.map((taken, node) =>
        (functions[tree.functions[node]].state ?? "running") === state ? taken : 0,
    );
}

/** Self is what ended there, and total what passed through. Both are weights. */
export class Slice {
    /** @param {Recording} recording @param {Tree} tree @param {SampleFilter} filter */
    constructor(recording, tree, filter) {
        this.recording = recording;
        this.tree = tree;
        /** Where the stacks really ended, whatever they are charged to. */
        this.ended = new Float64Array(tree.size);
        this.self = new Float64Array(tree.size);
        this.selfSamples = new Float64Array(tree.size);
        this.squares = 0;
        const spreads = (/** @type {number} */ rows) => new Spreads(recording.estimated ? rows : 0);
        /** For estimates, by node and by function. */
        this.spreads = {
            self: spreads(tree.size),
            total: spreads(tree.size),
            functionSelf: spreads(recording.functions.length),
            functionTotal: spreads(recording.functions.length),
        };
        const takes = takenNodes(recording, tree, filter);
        for (const series of recording.series) {
            if (series.event === filter.event && (filter.takesTrack?.(series.track) ?? true))
                this.add(series, filter, takes);
        }

        this.total = this.self.slice();
        this.totalSamples = this.selfSamples.slice();
        this.functionSelf = new Float64Array(recording.functions.length);
        this.functionSamples = new Float64Array(recording.functions.length);
        this.functionTotal = new Float64Array(recording.functions.length);
        for (let node = tree.size - 1; node > 0; node--) {
            const id = tree.functions[node];
            this.total[tree.parents[node]] += this.total[node];
            this.totalSamples[tree.parents[node]] += this.totalSamples[node];
            this.functionSelf[id] += this.self[node];
            this.functionSamples[id] += this.selfSamples[node];
            if (tree.outermost[node]) this.functionTotal[id] += this.total[node];
        }
        if (recording.estimated) this.sumSpreads();
        this.weight = this.total[0];
        this.samples = this.totalSamples[0];
        /** A thinned tree lacks some callers, so the totals that follow from it are lower bounds. */
        this.hasExactTotals = !recording.isThinned || !(filter.own || filter.takesTrack);
        if (this.hasExactTotals)
            recording.functions.forEach(
                ({ totals }, id) =>
                    (this.functionTotal[id] = totals?.[filter.event] ?? this.functionTotal[id]),
            );
        this.hottest = this.findHottest();
    }

    /** @param {Series} series @param {SampleFilter} filter @param {Uint8Array} takes */
    add(series, { range, own }, takes) {
        const [from = 0, to = Infinity] = range ?? [];
        series.steps.forEach((step, slot) => {
            if (step < from || step >= to) return;
            let [taken, all] = [0, 0];
            for (let entry = slot ? series.ends[slot - 1] : 0; entry < series.ends[slot]; entry++) {
                const [node, weight] = [series.nodes[entry], entryWeight(series, entry)];
                all += weight;
                if (!takes[node]) continue;
                const charged = (own && this.tree.ownCallers[node]) || node;
                taken += weight;
                this.ended[node] += weight;
                this.self[charged] += weight;
                this.selfSamples[charged] += series.samples[entry];
                if (series.spreads) this.spreads.self.addPairs(charged, series.spreads[entry]);
            }
            if (taken) this.squares += (series.squares[slot] * taken) / all;
        });
    }

    sumSpreads() {
        const { tree } = this;
        const { self, total, functionSelf, functionTotal } = this.spreads;
        total.weights.set(self.weights);
        for (let node = tree.size - 1; node > 0; node--) {
            total.add(tree.parents[node], total.at(node));
            functionSelf.add(tree.functions[node], self.at(node));
            if (tree.outermost[node]) functionTotal.add(tree.functions[node], total.at(node));
        }
    }

    /** @param {Float64Array} spread @returns {Margin} */
    margin(spread) {
        return this.recording.estimated ? spreadMargin(spread, this.spreads.total.at(0)) : undefined;
    }

    /**
     * The function with the most cost of its own; null if there is none. A wait has no code, so its caller
     * stands in.
     */
    findHottest() {
        const { functions } = this.recording;
        const costs = new Float64Array(functions.length);
        this.self.forEach((weight, node) => {
            const isWait = functions[this.tree.functions[node]].kind === "wait";
            const caller = this.tree.ownCallers[node] || this.tree.parents[node];
            costs[this.tree.functions[isWait && caller > 0 ? caller : node]] += weight;
        });
        const most = costs.reduce((best, cost) => Math.max(best, cost), 0);
        return most ? costs.indexOf(most) : null;
    }

    /**
     * The 95% Wilson interval of a weight's share, in percent, as prep --ci has it.
     * @param {number} weight
     */
    interval(weight) {
        return wilsonInterval(weight / this.weight, (1.959964 ** 2 * this.squares) / this.weight ** 2);
    }
}
