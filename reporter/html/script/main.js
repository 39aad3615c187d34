// Starts the page. The build joins the modules by dropping their import lines, so each import is one line
// and top-level names are distinct.

import { startAddress } from "./address.js";
import { CodeView } from "./code.js";
import { byId } from "./dom.js";
import { Flame } from "./flame.js";
import { loadData } from "./loading.js";
import { Model } from "./model.js";
import { startSelection } from "./selection.js";
import { startSummary, startTheme } from "./summary.js";
import { HotTable } from "./table.js";
import { Timeline } from "./timeline.js";

/** @param {Model} model */
function startPage(model) {
    startTheme(model);
    startAddress(model);
    startSummary(model);
    const [first] = new HotTable(model).rows;
    if (model.comparison && first && model.chosen.function === null)
        model.choose({ side: first.side, function: first.id });

    // A verdict is about whole runs, and an exact simulation has no clock.
    const { simulated, estimated, series } = model.recording;
    const hasTime = !model.comparison && (!simulated || estimated) && series.length > 0;
    byId("timeline").hidden = !hasTime;
    if (hasTime) {
        new Timeline(model);
        startSelection(model);
    }
    new Flame(model);
    new CodeView(model);
    document.body.dataset.ready = "";
}

startPage(new Model(await loadData()));
