// The intervals of estimates, from how their weight is spread over groups of bursts, as prep has them.

/** A spread has a weight for each group of bursts, and then the weight that was withheld. */
const GROUPS = 31;
const MOST_WITHHELD = 0.15;
/** The two-sided 95% points of Student's t, from 1 degree of freedom. */
const STUDENT = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.16, 2.145, 2.131,
    2.12, 2.11, 2.101, 2.093, 2.086, 2.08, 2.074, 2.069, 2.064, 2.06, 2.056, 2.052, 2.048, 2.045, 2.042,
];

/** A spread for each of some rows. */
export class Spreads {
    /** @param {number} rows */
    constructor(rows) {
        this.weights = new Float64Array(rows * (GROUPS + 1));
    }

    /** @param {number} row */
    at(row) {
        return this.weights.subarray(row * (GROUPS + 1), (row + 1) * (GROUPS + 1));
    }

    /** @param {number} row @param {Float64Array} spread */
    add(row, spread) {
        spread.forEach((weight, group) => (this.weights[row * (GROUPS + 1) + group] += weight));
    }

    /** @param {number} row @param {number[]} pairs Of a group and its weight. */
    addPairs(row, pairs) {
        for (let at = 0; at < pairs.length; at += 2)
            this.weights[row * (GROUPS + 1) + pairs[at]] += pairs[at + 1];
    }
}

/** @param {Float64Array} spread */
function knownWeight(spread) {
    return spread.subarray(0, GROUPS).reduce((sum, weight) => sum + weight, 0);
}

/** @param {Float64Array} spread */
function hasNumber(spread) {
    return spread[GROUPS] <= MOST_WITHHELD * (knownWeight(spread) + spread[GROUPS]);
}

/**
 * The Wilson interval of a share, in percent.
 * @param {number} share
 * @param {number} ratio The square of the critical value over the number of samples.
 */
export function wilsonInterval(share, ratio) {
    const centre = share + ratio / 2;
    const reach = Math.sqrt(ratio * (share * (1 - share) + ratio / 4));
    return [
        Math.max(0, (100 * (centre - reach)) / (1 + ratio)),
        Math.min(100, (100 * (centre + reach)) / (1 + ratio)),
    ];
}

/**
 * The points from part's share of whole to the farther end of its 95% interval. Null if it has no number.
 * @param {Float64Array} part
 * @param {Float64Array} whole
 */
export function spreadMargin(part, whole) {
    if (!hasNumber(part) || !hasNumber(whole)) return null;
    const weight = knownWeight(whole);
    const share = weight ? knownWeight(part) / weight : 0;
    const groups = whole.subarray(0, GROUPS).filter((size) => size > 0).length;
    if (groups < 2) return 100 * Math.max(share, 1 - share);
    if (share <= 0 || share >= 1) return 0;
    let squares = 0;
    for (let group = 0; group < GROUPS; group++) squares += (part[group] - share * whole[group]) ** 2;
    const variance = (squares * groups) / (groups - 1) / weight ** 2;
    const [low, high] = wilsonInterval(share, (STUDENT[groups - 2] ** 2 * variance) / (share * (1 - share)));
    return Math.max(high - 100 * share, 100 * share - low);
}
