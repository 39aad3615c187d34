// What prep writes into the page. Ids index the arrays of their recording, and -1 is none.

interface PageData {
    recordings: Recording[]; // one, or the old and the new
    comparison?: Comparison;
}

interface Recording extends Code {
    subject: string;
    heading: string[];
    notices: string[];
    warnings: string[];
    startMs: number;
    wallUs: number;
    runs: number;
    simulated: boolean;
    estimated: boolean; // simulated in bursts
    hasStacks: boolean;
    events: RecordedEvent[];
    ratios: { title: string; numerator: number; denominator: number; factor: number }[];
    functions: RecordedFunction[]; // the last four are the stand-ins of page_tree.h
    ownLines: OwnLine[];
    isThinned: boolean;
    depths: number[]; // of each node of the call tree, in preorder
    frames: number[]; // of each node: twice its function, plus 1 if that is inlined there
    tracks: { name: string; process: string; pid: number; tid: number }[];
    firstStepUs: number; // from the start of the recording
    stepUs: number;
    stepCount: number;
    series: Series[];
}

interface RecordedEvent {
    name: string;
    isTime: boolean; // weights are nanoseconds
    isWall: boolean; // of elapsed time, running or not
    skids: boolean;
    samples: number;
    weight: number;
    lacksNumber?: boolean;
}

// For an estimate, the points by which its share may be off, or null if it has no number.
type Margin = number | null | undefined;

interface RecordedFunction {
    name: string;
    image: string;
    kind: string;
    fullName?: string; // where the name is a short one
    inlined?: boolean;
    own?: boolean;
    state?: string; // of a thread whose stack ends here, unless it is running
    totals?: number[]; // weights by event, on a thinned page
}

// One track's samples of one event: a slot for each time step that has some, with an entry for each stack.
interface Series {
    track: number;
    event: number;
    steps: number[]; // by slot
    ends: number[]; // by slot: one past its last entry
    squares: number[]; // by slot: the sum of the squares of its samples' weights
    nodes: number[]; // by entry
    samples: number[]; // by entry
    weights: number[] | number; // by entry, or the weight of every single sample
    spreads?: number[][]; // by entry, for estimates: pairs of a group of bursts and its weight
}

interface Code {
    files: {
        path: string;
        missing: string | null;
        edited: boolean;
        lines: Record<number, string | undefined>;
    }[];
    lineGroups: LineGroup[];
    listings: Listing[];
    assemblyProblem: string | null;
}

// The weights and samples, by event, of a line or an instruction.
interface Count {
    at: number; // the line's number, or the instruction's index
    self: number[];
    total: number[];
    selfSamples: number[];
    totalSamples: number[];
    selfMargins?: Margin[];
    totalMargins?: Margin[];
}

// A line with what is charged to it.
interface OwnLine extends Pick<Count, "at" | "self" | "selfSamples" | "selfMargins"> {
    function: number;
    file: number;
}

interface LineGroup {
    function: number;
    file: number;
    declared: number; // the function's first line, or 0 in another file
    counts: Count[];
}

// Flags: 1 if it belongs to another function, 2 if it follows a gap.
type Instruction = [
    address: string,
    text: string | null,
    file: number,
    line: number,
    flags?: number,
    host?: string,
];

interface Listing {
    function: number;
    problem: string | null;
    instructions: Instruction[];
    counts: Count[];
}

// Costs are weights per run, or per second, and null for an estimate that has no number.
interface Change {
    old: number | null;
    new: number | null;
    low: number | null; // the interval of new / old
    high: number | null;
    lacksSamples?: boolean;
    verdict: "same" | "unknown" | "unsure" | "more" | "less" | "new" | "gone";
}

// Events are in the new recording's order.
interface Comparison {
    noise: "sampling" | "runs" | "pairs" | "none";
    perSecond: boolean;
    warnings: string[];
    totals: Change[];
    rows: Change[][];
    sides: { events: number[]; exposures: number[]; functionRows: number[] }[];
}
