// Sums a recording's samples over a selection, by node of the call tree and by function.

/**
 * @typedef {object} SampleFilter
 * @property {number} event
 * @property {[number, number] | null} range The first time step, and one past the last.
 * @property {number | null} track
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

/** Self is what ended there, and total what passed through. Both are weights. */
export class Slice {
    /** @param {Recording} recording @param {Tree} tree @param {SampleFilter} filter */
    constructor(recording, tree, filter) {
        this.recording = recording;
        this.tree = tree;
        this.self = new Float64Array(tree.size);
        this.selfSamples = new Float64Array(tree.size);
        this.squares = 0;
        for (const series of recording.series) {
            if (series.event === filter.event && (filter.track ?? series.track) === series.track) {
                this.add(series, filter.range ?? [0, Infinity]);
            }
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
        this.weight = this.total[0];
        this.samples = this.totalSamples[0];
    }

    /** @param {Series} series @param {[number, number]} range */
    add(series, [from, to]) {
        series.steps.forEach((step, slot) => {
            if (step < from || step >= to) return;
            this.squares += series.squares[slot];
            for (let entry = slot ? series.ends[slot - 1] : 0; entry < series.ends[slot]; entry++) {
                this.self[series.nodes[entry]] += entryWeight(series, entry);
                this.selfSamples[series.nodes[entry]] += series.samples[entry];
            }
        });
    }

    /**
     * The 95% Wilson interval of a weight's share, in percent, as prep --ci has it.
     * @param {number} weight
     */
    interval(weight) {
        const z = 1.959964;
        const samples = this.weight ** 2 / this.squares;
        const share = weight / this.weight;
        const centre = share + z ** 2 / (2 * samples);
        const reach = z * Math.sqrt((share * (1 - share)) / samples + z ** 2 / (4 * samples ** 2));
        const scale = 100 / (1 + z ** 2 / samples);
        return [Math.max(0, (centre - reach) * scale), Math.min(100, (centre + reach) * scale)];
    }
}
