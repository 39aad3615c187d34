// The frames of a flame graph, in either direction. A frame finds those beneath it only when asked.

import { Spreads } from "./spreads.js";
/** @import { Slice } from "./samples.js" */

export class Frame {
    /** @param {Slice} slice @param {boolean} inverted @param {Frame | null} parent @param {number} node */
    constructor(slice, inverted, parent, node) {
        this.slice = slice;
        this.inverted = inverted;
        this.parent = parent;
        this.node = node;
        this.function = slice.tree.functions[node];
        this.inlined = (slice.recording.frames[node] & 1) === 1;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.weight = inverted && parent ? 0 : slice.total[node];
        this.samples = inverted && parent ? 0 : slice.totalSamples[node];
        /** For an estimate in an inverted graph, the spread of its weight. */
        this.spreads = slice.recording.estimated && inverted && parent ? new Spreads(1) : null;
        /** The function whose own cost this frame has a part of. @type {number} */
        this.owner = inverted && parent?.parent ? parent.owner : this.function;
        /** Inverted, pairs of nodes: where a stack ends, and how far up it this frame is. @type {number[]} */
        this.stacks = [];
        /** @type {Frame[] | null} */
        this.found = null;
    }

    get margin() {
        return this.slice.margin(this.spreads?.at(0) ?? this.slice.spreads.total.at(this.node));
    }

    /** That part of the owner's cost. */
    get own() {
        return this.inverted ? this.weight : this.slice.self[this.node];
    }

    /** The widest first. @returns {Frame[]} */
    get children() {
        this.found ??= (this.inverted ? this.callers() : this.callees()).sort((a, b) => b.weight - a.weight);
        return this.found;
    }

    /** @returns {Frame[]} */
    callees() {
        const { tree, total } = this.slice;
        const frames = [];
        for (let node = this.node + 1; node < tree.ends[this.node]; node = tree.ends[node]) {
            if (total[node]) frames.push(new Frame(this.slice, false, this, node));
        }
        return frames;
    }

    /** @returns {Frame[]} */
    callers() {
        const { tree, self, selfSamples, recording } = this.slice;
        /** @type {Map<number, Frame>} */
        const frames = new Map();
        const add = (/** @type {number} */ end, /** @type {number} */ node) => {
            let frame = frames.get(tree.functions[node]);
            if (!frame) frames.set(tree.functions[node], (frame = new Frame(this.slice, true, this, node)));
            frame.weight += self[end];
            frame.samples += selfSamples[end];
            frame.spreads?.add(0, this.slice.spreads.self.at(end));
            frame.inlined &&= (recording.frames[node] & 1) === 1;
            frame.stacks.push(end, node);
        };
        if (!this.parent) {
            for (let node = 1; node < tree.size; node++) if (self[node]) add(node, node);
        }
        for (let pair = 0; pair < this.stacks.length; pair += 2) {
            const caller = tree.parents[this.stacks[pair + 1]];
            if (caller > 0) add(this.stacks[pair], caller);
        }
        this.stacks = [];
        return [...frames.values()];
    }

    /** The frames from the root down to this one. @returns {Frame[]} */
    path() {
        /** @type {Frame[]} */
        const frames = [this];
        for (let frame = this.parent; frame; frame = frame.parent) frames.push(frame);
        return frames.reverse();
    }
}
