// Keeps the page's address and the reader's choices the same.

import { choicesOf, fragmentOf } from "./choices.js";
/** @import { Model } from "./model.js" */

/** Browsers refuse a page that rewrites its address hundreds of times in ten seconds, as a held key would. */
const MOST_REWRITES = 40;
const REWRITE_PERIOD_MS = 3000;

/** @param {Model} model */
export function startAddress(model) {
    const read = () =>
        model.choose({ ...choicesOf(location.hash.slice(1), model.data), dark: model.chosen.dark });
    let rewrites = 0;
    const write = () => {
        const fragment = fragmentOf(model.chosen, model.data);
        if (fragment === location.hash.slice(1) || rewrites === MOST_REWRITES) return;
        if (rewrites++ === 0) {
            setTimeout(() => {
                rewrites = 0;
                write();
            }, REWRITE_PERIOD_MS);
        }
        history.replaceState(null, "", `#${fragment}`);
    };
    read();
    addEventListener("hashchange", read);
    model.listen(/** @type {import("./model.js").Choice[]} */ (Object.keys(model.chosen)), write);
}
