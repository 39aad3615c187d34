// Reads the data that prep put into the page.

import { byId } from "./dom.js";

/** What a page that was thinned has in place of a function that it left out. @type {RecordedFunction} */
const LEFT_OUT = { name: "", image: "", kind: "unknown" };

/** @param {string} base64 */
function inflate(base64) {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length);
    for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** @returns {Promise<PageData>} */
export async function loadData() {
    const { type, textContent } = /** @type {HTMLScriptElement} */ (byId("data"));
    /** @type {PageData} */
    const data = JSON.parse(type === "application/gzip" ? await inflate(textContent) : textContent);
    const descriptions = JSON.parse(byId("descriptions").textContent);
    data.recordings.forEach((recording, side) => {
        Object.assign(recording, descriptions[side]);
        recording.functions = recording.functions.map((known) => known ?? LEFT_OUT);
    });
    return data;
}
